#include "transport/shm/neighbour.hpp"

#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>

#include <cerrno>
#include <cstring>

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
  constexpr std::size_t cached_blocks = 256;
  if (is_this_process()) return {std::shared_ptr<void>(), reinterpret_cast<std::byte*>(memory.address)};
  if (memory.block_bytes == 0) return nullptr;

  const Guard guard(mutex_);
  auto block = blocks_.find(memory.block_offset);
  if (block == blocks_.end()) {
    // The oldest block is the likeliest to have been freed.
    if (blocks_.size() == cached_blocks) blocks_.erase(blocks_.begin());
    SegmentAddress address = contact_.mailbox;
    address.offset = memory.block_offset;
    address.bytes = memory.block_bytes;
    block = blocks_.emplace(address.offset, std::make_shared<Mapping>(address)).first;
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
                     std::size_t bytes) try {
  if (has_ended()) return false;  // another process may have its pid by now
  const std::shared_ptr<std::byte> mapped = map(remote);
  if (mapped == nullptr) {
    return allows_cross_memory() && cross_memory_copy(direction, remote.address + offset, local, bytes);
  }
  std::byte* other = mapped.get() + offset;
  std::memmove(direction == Direction::read ? local : other, direction == Direction::read ? other : local,
               bytes);
  return true;
} catch (const Error& error) {
  if (!error.is_fault()) throw;
  return false;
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
