#pragma once

#include <optional>

#include "mpi/topo/topology.hpp"

namespace skua::topo {

// A graph that every rank knows in full.
class Graph final : public Topology {
 public:
  // The number of edges that an index promises. Throws if it ever falls.
  static int count_edges(Integers index);
  // Throws unless the graph is sound and the parent has a rank for each node.
  static int count_nodes(Integers index, Integers edges, const Communicator& parent);
  static Ref<Communicator> create(Communicator& parent, Integers index, Integers edges);

  static const Graph& of(const Communicator& comm) {
    return static_cast<const Graph&>(Topology::of(comm, Kind::graph));
  }

  Graph(Integers index, Integers edges, int own_rank);

  Integers neighbours_of(int rank) const;

  // For each node, where its neighbours end in `edges`.
  const std::vector<int> index;
  const std::vector<int> edges;
};

// Nothing stands for MPI_UNWEIGHTED.
using Weights = std::optional<Integers>;

// A graph of which each rank knows its own edges.
class DistributedGraph final : public Topology {
 public:
  static Ref<Communicator> create_adjacent(Communicator& parent, Integers sources, Weights source_weights,
                                           Integers destinations, Weights destination_weights);

  // The sum of the degrees. Throws if that is beyond an int.
  static int count_edges(Integers degrees);
  // Any rank may name any edges. sources[i] has the next degrees[i] of the destinations.
  static Ref<Communicator> create(Communicator& parent, Integers sources, Integers degrees,
                                  Integers destinations, Weights weights);

  static const DistributedGraph& of(const Communicator& comm) {
    return static_cast<const DistributedGraph&>(Topology::of(comm, Kind::distributed_graph));
  }

  explicit DistributedGraph(bool is_weighted) : Topology(Kind::distributed_graph), is_weighted(is_weighted) {}

  const bool is_weighted;
  // Empty in a graph without weights.
  std::vector<int> source_weights;
  std::vector<int> destination_weights;
};

}  // namespace skua::topo
