#pragma once

#include "mpi/base/object.hpp"
#include "mpi/base/units.hpp"

namespace skua {

// An MPI datatype: where the bytes of one element lie, relative to the element's address.
class Datatype : public Object<Datatype> {
 public:
  static const Datatype& byte();

  // Bytes of data in one element.
  std::size_t size() const { return size_; }
  Displacement extent() const { return extent_; }
  Displacement true_lower_bound() const { return true_lower_bound_; }
  // True if any number of elements is one run of bytes, in order, starting at the true lower bound.
  bool is_dense() const { return dense_; }

 private:
  std::size_t size_ = 0;
  Displacement extent_ = 0;
  Displacement true_lower_bound_ = 0;
  bool dense_ = false;
};

}  // namespace skua
