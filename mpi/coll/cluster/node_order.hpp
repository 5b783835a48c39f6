#pragma once

#include "mpi/coll/blocks.hpp"
#include "mpi/coll/placement.hpp"

namespace skua::coll::cluster {

// A packed vector that has the ranks' shares in Placement::order(), so that each node's lie together.
class NodeOrder {
 public:
  template <class BytesOfRank>
  NodeOrder(const Placement& placement, BytesOfRank bytes_of) : placement_(placement) {
    bounds_.reserve(placement.order().size() + 1);
    bounds_.push_back(0);
    for (const int rank : placement.order()) bounds_.push_back(bounds_.back() + bytes_of(rank));
  }

  std::size_t bytes() const { return bounds_.back(); }
  // By position in that order.
  Bounds bounds() const { return bounds_; }
  // By place on this node.
  Bounds bounds_within_node() const {
    const int node = placement_.own_node();
    return bounds().subspan(placement_.start(node), placement_.ranks_on(node).size() + 1);
  }
  std::vector<std::size_t> bounds_of_nodes() const {
    std::vector<std::size_t> bounds(placement_.nodes() + 1);
    for (int node = 0; node <= placement_.nodes(); ++node) bounds[node] = bounds_[placement_.start(node)];
    return bounds;
  }

 private:
  const Placement& placement_;
  std::vector<std::size_t> bounds_;
};

}  // namespace skua::coll::cluster
