#pragma once

#include <vector>

#include "transport/shm/address_space.hpp"

namespace skua::transport::shm {

// Tells variables and blocks from glibc's malloc, which only the loader and free() unmap, from memory whose
// owner may rely on how it is mapped.
class Ownership {
 public:
  // For a range within one area.
  bool is_ordinary(const AddressSpace& space, Range range);

 private:
  bool is_in_known_block(Range range) const;

  // Those to which malloc had given a mapping of their own when they were last counted, in order.
  std::vector<Range> blocks_;
};

}  // namespace skua::transport::shm
