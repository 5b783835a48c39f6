#pragma once

#include <functional>
#include <memory>

#include "mpi/base/threading.hpp"
#include "mpi/base/units.hpp"
#include "mpi/io/descriptor.hpp"
#include "transport/shm/segment.hpp"

namespace skua::io {

// The part of a file that was last accessed, mapped once that pays. Stores take no lock in the kernel, and
// change only their own bytes, so unlike a sieve they need none against anyone who writes in between.
class MappedRegion {
 public:
  // A range that crosses a multiple of this is never mapped.
  static constexpr Offset size = 32 * MiB;

  // Copies to or from a range, given where its first byte is mapped. It may be cut short at any point.
  using Copy = std::function<void(std::byte* image)>;

  // Each returns false if the caller must use system calls for all of the range instead, because they would
  // be quicker or because the mapping failed. They then report any error.
  bool load(const Descriptor& descriptor, Range range, const Copy& copy);
  // `last` is what the range's last byte is to become.
  bool store(const Descriptor& descriptor, Range range, std::byte last, const Copy& copy);
  // For a range with no gaps, which a mapping is quicker at only if it has the pages already.
  bool overwrite(const Descriptor& descriptor, Offset offset, std::span<const std::byte> data);

  void release();

 private:
  // How a range lies to those before it.
  enum class History { apart, adjoining, repeated };

  History note(Range range);
  // Null if it cannot be mapped.
  std::shared_ptr<std::byte> map(const Descriptor& descriptor, Range range);

  OptionalMutex mutex_;
  // The latest ranges in one region, as far as they adjoin.
  Range touched_{};
  Offset mapping_start_ = 0;
  std::shared_ptr<transport::shm::Mapping> mapping_;
};

}  // namespace skua::io
