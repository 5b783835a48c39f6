#include "transport/shm/neighbour.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstring>

#include "mpi/base/copy_bytes.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/memcheck.hpp"
#include "mpi/base/parameters.hpp"
#include "transport/faults.hpp"
#include "transport/shm/heap.hpp"

namespace skua::transport::shm {
namespace {

std::uint64_t own_token = 0;

// Memcheck does not see what another process writes to this one, and takes it for undefined.
bool uses_cross_memory() { return *parameters().shm_cross_memory && !memcheck::is_running; }

}  // namespace

Contact Contact::create(int lanes) {
  if (getrandom(&own_token, sizeof own_token, 0) != sizeof own_token)
    fail_system("cannot get a random number");
  // Yama allows cross-memory attach only from ancestors. This widens that to the same user, as without Yama.
  if (uses_cross_memory()) prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
  return {heap().allocate(Mailbox::bytes(lanes)).address, own_token,
          memcheck::is_running ? 0 : reinterpret_cast<std::uintptr_t>(&own_token)};
}

Mailbox& Neighbour::mailbox() {
  const Guard guard(mutex_);
  try {
    if (mailbox_.data() == nullptr) mailbox_ = Mapping(contact_.mailbox);
  } catch (const Error& error) {
    if (!error.is_fault()) throw;
    // It is then as if the process had died a moment later.
    mailbox_ = Mapping::of_nobody(contact_.mailbox.bytes);
  }
  return *reinterpret_cast<Mailbox*>(mailbox_.data());
}

bool Neighbour::is_alive() const { return contact_.mailbox.is_offered(); }

bool Neighbour::has_ended() const { return faults::any() && faults::has_ended(name_); }

bool Neighbour::is_this_process() const { return contact_.token == own_token; }

std::shared_ptr<std::byte> Neighbour::map(const RemoteMemory& memory) {
  if (is_this_process()) return {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(memory.address)};
  return memory.block_bytes != 0 ? map_block(memory) : nullptr;
}

std::shared_ptr<std::byte> Neighbour::try_to_map_block(const RemoteMemory& memory) try {
  return map_block(memory);
} catch (const Error&) {
  return nullptr;
}

std::shared_ptr<std::byte> Neighbour::map_block(const RemoteMemory& memory) {
  constexpr std::size_t cached_blocks = 256;
  const SegmentAddress address = memory.block_offset == RemoteMemory::in_mirror
                                     ? mailbox().mirror.part(memory.block_address, memory.block_bytes)
                                     : contact_.mailbox.part(memory.block_offset, memory.block_bytes);
  const Guard guard(mutex_);
  const std::array key{memory.block_offset, memory.block_address, memory.block_bytes};
  auto block = blocks_.find(key);
  if (block == blocks_.end()) {
    // The oldest block is the likeliest to have been freed.
    if (blocks_.size() == cached_blocks) blocks_.erase(blocks_.begin());
    block = blocks_.emplace(key, std::make_shared<Mapping>(address)).first;
    // A core dump would fill the holes.
    madvise(block->second->data(), address.bytes, MADV_DONTDUMP);
  }
  return {block->second, block->second->data() + (memory.address - memory.block_address)};
}

bool Neighbour::allows_cross_memory() {
  if (cross_memory_ == Permission::unknown) {
    std::uint64_t token = 0;
    const bool works = uses_cross_memory() && contact_.token_address != 0 &&
                       cross_memory_copy(Direction::read, contact_.token_address,
                                         reinterpret_cast<std::byte*>(&token), sizeof token);
    cross_memory_ = works && token == contact_.token ? Permission::granted : Permission::denied;
  }
  return cross_memory_ == Permission::granted;
}

bool Neighbour::copy(Direction direction, const RemoteMemory& remote, std::size_t offset, std::byte* local,
                     std::size_t bytes) {
  if (has_ended()) return false;  // another process may have its pid by now
  if (remote.block_bytes == 0 && !is_this_process())
    return allows_cross_memory() && cross_memory_copy(direction, remote.address + offset, local, bytes);
  const std::shared_ptr<std::byte> mapped = is_this_process() ? map(remote) : try_to_map_block(remote);
  if (mapped == nullptr) return false;
  std::byte* other = mapped.get() + offset;
  const auto [to, from] = direction == Direction::read ? std::pair(local, other) : std::pair(other, local);
  if (is_this_process()) {
    std::memmove(to, from, bytes);
  } else {
    copy_to_shared(to, from, bytes);
  }
  return true;
}

bool Neighbour::cross_memory_copy(Direction direction, std::uint64_t remote, std::byte* local,
                                  std::size_t bytes) {
  const auto system_call = direction == Direction::read ? process_vm_readv : process_vm_writev;
  for (std::size_t done = 0; done < bytes;) {
    const iovec here{local + done, bytes - done};
    const iovec there{reinterpret_cast<void*>(remote + done), bytes - done};
    const ssize_t copied = system_call(contact_.mailbox.pid, &here, 1, &there, 1, 0);
    if (copied <= 0) {
      // EFAULT concerns this memory alone, such as a mapping of a device.
      if (errno != EFAULT) cross_memory_ = Permission::denied;
      return false;
    }
    done += copied;
  }
  return true;
}

}  // namespace skua::transport::shm
