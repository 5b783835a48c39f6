#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mpi/core/group.hpp"

namespace skua::coll {

// Which ranks of a group share a node. Nodes are numbered in the order of their lowest ranks, and a rank's
// place is its position among those of its node. It takes no communication, and all members get the same.
class Placement {
 public:
  // Null if all members are on this node. Communicators with one group share one placement.
  static std::shared_ptr<const Placement> of(const Group& group, int own_rank);
  static bool is_on_this_node(const Group& group);

  Placement(const Group& group, int own_rank);
  ~Placement();

  int nodes() const { return static_cast<int>(leaders_.size()); }
  int node_of(int rank) const { return node_of_[rank]; }
  int place_of(int rank) const;
  int own_node() const { return own_node_; }
  int own_place() const { return own_place_; }
  // The fewest and the most ranks on a node.
  int smallest() const { return smallest_; }
  int largest() const { return largest_; }

  // All ranks, node after node.
  std::span<const int> order() const { return order_; }
  // True if that is the order of the ranks themselves.
  bool is_consecutive() const { return is_consecutive_; }
  // Where a node's ranks begin in order(). For nodes(), the number of ranks.
  int start(int node) const { return starts_[node]; }
  std::span<const int> ranks_on(int node) const {
    return order().first(start(node + 1)).subspan(start(node));
  }

  // The first rank of each node.
  std::span<const int> leaders() const { return leaders_; }
  // The rank in this one's place on each node. Empty unless all nodes have that place.
  std::span<const int> counterparts() const { return counterparts_; }

 private:
  Ref<const Group> group_;
  std::vector<int> node_of_;
  std::vector<int> order_;
  std::vector<int> starts_;
  std::vector<int> leaders_;
  std::vector<int> counterparts_;
  int own_node_;
  int own_place_;
  int smallest_;
  int largest_;
  bool is_consecutive_;
};

}  // namespace skua::coll
