#pragma once

#include <algorithm>
#include <bit>

#include "mpi/coll/call.hpp"

namespace skua::coll::algorithms {

// A rank's part in a binomial tree. A subtree is a run of ranks from its top on, which may wrap around.
// The children are at distances 1, 2, 4 and so on up to farthest_child().
class BinomialTree {
 public:
  BinomialTree(const Call& call, int root) : call_(call), place_(call.distance(root, call.rank)) {}

  bool is_root() const { return place_ == 0; }
  int parent() const { return call_.ahead(-width()); }
  // The ranks in this one's subtree.
  int size() const { return is_root() ? call_.size : std::min(width(), call_.size - place_); }
  // 0 for a leaf.
  int farthest_child() const { return static_cast<int>(std::bit_floor(static_cast<unsigned>(size() - 1))); }
  int size_of_child(int distance) const { return std::min(distance, size() - distance); }

 private:
  int width() const { return place_ & -place_; }

  const Call& call_;
  int place_;
};

}  // namespace skua::coll::algorithms
