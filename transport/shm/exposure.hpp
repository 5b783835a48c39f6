#pragma once

#include <memory>
#include <span>

#include "transport/shm/address_space.hpp"
#include "transport/transport.hpp"

namespace skua::transport::shm {

// A buffer in host memory as the node's other processes can reach it, for the length of one operation.
// They can map it if it lies in the shared heap or, but for its ends, in the mirror. In the second case they
// see stand-ins for the ends, which publish() and collect() keep true.
class Exposure {
 public:
  // Nothing but the operation may write the buffer meanwhile. Others may go on reading it once this has
  // ended.
  Exposure(const std::byte* memory, std::size_t bytes);
  Exposure(const Exposure&) = delete;
  Exposure& operator=(const Exposure&) = delete;
  ~Exposure();

  const RemoteMemory& remote() const { return remote_; }
  bool is_mappable() const { return remote_.block_bytes != 0; }
  // From this offset on, others see a stand-in.
  std::size_t core_end() const { return core_end_; }

  // Before others read.
  void publish() const;
  // After others have written from offset `from` up to `to`.
  void collect(std::size_t from, std::size_t to) const;

 private:
  std::byte* memory() const { return reinterpret_cast<std::byte*>(remote_.address); }
  // Calls visit(offset, bytes) for each end's part in a range.
  template <class Visit>
  void for_each_end(std::size_t from, std::size_t to, Visit visit) const;

  RemoteMemory remote_;
  std::size_t bytes_;
  Range admitted_;
  // The offsets between which no stand-in is needed.
  std::size_t core_start_ = 0;
  std::size_t core_end_;
  // What the others see, if that differs.
  std::shared_ptr<std::byte> image_;
};

// Gives back the shared memory of buffers that the program has freed.
void release_freed_buffers();

}  // namespace skua::transport::shm
