#include "transport/shm/exposure.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "mpi/base/copy_bytes.hpp"
#include "transport/processes.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/mirror.hpp"
#include "transport/shm/mirror_fork.hpp"

namespace skua::transport::shm {

Exposure::Exposure(const std::byte* memory, std::size_t bytes)
    : remote_(heap().describe(memory, bytes)), bytes_(bytes), core_end_(bytes) {
  // Below this, asking the kernel about the pages takes as long as copying them.
  static const std::size_t worth_mirroring = 16 * getpagesize();
  if (is_mappable() || bytes < worth_mirroring || Mirror::own() == nullptr) return;
  const std::uintptr_t address = remote_.address;
  const Range core = admitted_ = Mirror::own()->admit({address, address + bytes});
  if (core.empty()) return;

  // Others map the mirror in aligned windows, so that one mapping serves many messages.
  const std::size_t window = std::max(std::bit_floor(bytes), huge_page);
  const std::uintptr_t start = address / window * window;
  const RemoteMemory mirrored{address, start, RemoteMemory::in_mirror,
                              round_up(address + bytes, window) - start};
  if (core.bytes() != bytes) {
    image_ = this_process().neighbour().try_to_map_block(mirrored);
    if (image_ == nullptr) return;
    core_start_ = core.start - address;
    core_end_ = core.end - address;
  }
  remote_ = mirrored;
}

Exposure::~Exposure() {
  if (!admitted_.empty()) Mirror::own()->dismiss(admitted_);
}

template <class Visit>
void Exposure::for_each_end(std::size_t from, std::size_t to, Visit visit) const {
  if (const std::size_t end = std::min(to, core_start_); from < end) visit(from, end - from);
  if (const std::size_t start = std::max(from, core_end_); start < to) visit(start, to - start);
}

void Exposure::publish() const {
  for_each_end(0, bytes_, [&](std::size_t offset, std::size_t bytes) {
    // Another process may be reading the same end for another message, and keeps it cached if it is not
    // written.
    if (std::memcmp(image_.get() + offset, memory() + offset, bytes) != 0)
      copy_to_shared(image_.get() + offset, memory() + offset, bytes);
  });
}

void Exposure::collect(std::size_t from, std::size_t to) const {
  for_each_end(from, to, [&](std::size_t offset, std::size_t bytes) {
    std::memcpy(memory() + offset, image_.get() + offset, bytes);
  });
}

void release_freed_buffers() {
  if (Mirror* mirror = ForkHandlers::mirror) mirror->sweep();
}

}  // namespace skua::transport::shm
