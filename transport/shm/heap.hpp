#pragma once

#include <map>
#include <mutex>

#include "transport/shm/segment.hpp"
#include "transport/transport.hpp"

namespace skua::transport::shm {

// This process's shared memory, behind one file descriptor. Offsets are never reused, so a mapping that
// another process has cached can go stale but never wrong.
class Heap {
 public:
  struct Block {
    std::byte* data;
    SegmentAddress address;
  };

  Block allocate(std::size_t bytes, SharedFile::Backing backing = SharedFile::Backing::reserved,
                 std::size_t alignment = 1);
  // False if `data` does not start a block.
  bool release(void* data);

  // Describes any host memory, with its block if it lies in one.
  RemoteMemory describe(const std::byte* memory, std::size_t bytes) const;

 private:
  mutable std::mutex mutex_;
  SharedFile file_;
  std::map<const std::byte*, Segment> blocks_;
};

Heap& heap();

}  // namespace skua::transport::shm
