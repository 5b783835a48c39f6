#pragma once

#include <memory>

#include "mpi/base/threading.hpp"
#include "mpi/base/units.hpp"
#include "mpi/io/descriptor.hpp"
#include "transport/shm/segment.hpp"

namespace skua::io {

// The part of a file that was last mapped for writing. Stores change only their own bytes, so unlike a sieve
// that reads, patches and writes back, they need no lock against anyone who writes in between.
class MappedRegion {
 public:
  // A range must not cross a multiple of this.
  static constexpr Offset size = 32 * MiB;

  // Where a range within the file can be stored to, while the result is held. Null if its pages cannot be
  // had, as on a full disk.
  std::shared_ptr<std::byte> map(const Descriptor& descriptor, Range range);
  // Where a range can be loaded from, if it has been mapped already. That is twice as quick as reading it,
  // whereas mapping it first would be slower.
  std::shared_ptr<std::byte> find(const Descriptor& descriptor, Range range);
  void release();

 private:
  std::shared_ptr<std::byte> at(Offset offset) const {
    return {mapping_, mapping_->data() + (offset - start_)};
  }

  OptionalMutex mutex_;
  Offset start_ = 0;
  // The latest ranges, as far as they adjoin.
  Range touched_{};
  std::shared_ptr<transport::shm::Mapping> mapping_;
};

}  // namespace skua::io
