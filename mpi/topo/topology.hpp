#pragma once

#include <memory>
#include <span>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/core/communicator.hpp"

// Virtual topologies. Ranks are never reordered, so a topology of n nodes is its parent's first n ranks.
namespace skua::topo {

using Integers = std::span<const int>;

// What all topologies have: this rank's neighbours, in the order of a neighbourhood collective's blocks.
class Topology : public Extension {
 public:
  enum class Kind : int { none = undefined, cartesian = 211, graph, distributed_graph };

  static Kind kind_of(const Communicator& comm);
  // Throws MPI_ERR_TOPOLOGY if the communicator has none.
  static const Topology& of(const Communicator& comm);

  int indegree() const { return static_cast<int>(sources.size()); }
  int outdegree() const { return static_cast<int>(destinations.size()); }

  const Kind kind;
  // A rank may be there many times, and may be proc_null.
  std::vector<int> sources;
  std::vector<int> destinations;

 protected:
  explicit Topology(Kind kind) : kind(kind) {}

  static const Topology& of(const Communicator& comm, Kind kind);
};

// MPI_Cart_map and MPI_Graph_map: this process's rank among `nodes`, or `undefined`.
inline int rank_among(int nodes, const Communicator& parent) {
  return parent.rank() < nodes ? parent.rank() : undefined;
}

// A communicator of the parent's first `nodes` ranks. It is null on the others.
Ref<Communicator> embed(Communicator& parent, int nodes, std::shared_ptr<const Topology> topology);

}  // namespace skua::topo
