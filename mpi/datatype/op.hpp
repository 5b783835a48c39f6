#pragma once

#include "mpi/base/object.hpp"

namespace skua {

// A reduction operation, predefined or the program's own.
class Op : public Object<Op> {
 public:
  bool is_commutative() const;
};

}  // namespace skua
