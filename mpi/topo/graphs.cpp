#include "mpi/topo/graphs.hpp"

#include "mpi/coll/collectives.hpp"

namespace skua::topo {
namespace {

enum class Nobody { refused, allowed };

void check_ranks(const char* name, Integers ranks, int size, Nobody nobody = Nobody::refused) {
  for (std::size_t position = 0; position < ranks.size(); ++position) {
    const int rank = ranks[position];
    if ((rank >= 0 && rank < size) || (rank == proc_null && nobody == Nobody::allowed)) continue;
    fail(ErrorClass::rank, name, '[', position, "] is ", rank, ", but must be from 0 to ", size - 1);
  }
}

std::vector<int> copy_of(Integers values) { return {values.begin(), values.end()}; }

// An edge, as one of its two ends is told of it.
struct EdgeEnd {
  int other_end;
  int weight;
  int is_incoming;
};

// Gives each rank its list, and returns all that this rank was given, in the order of the givers.
std::vector<EdgeEnd> deliver(const std::vector<std::vector<EdgeEnd>>& lists, Communicator& comm) {
  const auto as_buffer = [](const EdgeEnd* first, std::size_t count) {
    return Buffer::of_bytes(first, count * sizeof(EdgeEnd));
  };
  const auto one_each = [](const std::vector<std::size_t>& counts) {
    return coll::Blocks(Buffer::of_bytes(counts.data(), sizeof counts[0]));
  };
  std::vector<std::size_t> given_counts;
  std::vector<Buffer> given;
  for (const std::vector<EdgeEnd>& list : lists) {
    given_counts.push_back(list.size());
    given.push_back(as_buffer(list.data(), list.size()));
  }
  std::vector<std::size_t> taken_counts(lists.size());
  coll::alltoall(coll::Form::blocking, one_each(given_counts), one_each(taken_counts), comm);

  std::size_t total = 0;
  for (const std::size_t count : taken_counts) total += count;
  std::vector<EdgeEnd> ends(total);
  std::vector<Buffer> taken;
  const EdgeEnd* next = ends.data();
  for (const std::size_t count : taken_counts) {
    taken.push_back(as_buffer(next, count));
    next += count;
  }
  coll::alltoall(coll::Form::blocking, coll::Blocks(std::move(given)), coll::Blocks(std::move(taken)), comm);
  return ends;
}

}  // namespace

int Graph::count_edges(Integers index) {
  int edges = 0;
  for (std::size_t node = 0; node < index.size(); ++node) {
    if (index[node] < edges) {
      fail(ErrorClass::arg, "index[", node, "] is ", index[node], ", but must be at least ", edges,
           " because it counts the edges so far");
    }
    edges = index[node];
  }
  return edges;
}

int Graph::count_nodes(Integers index, Integers edges, const Communicator& parent) {
  const int nodes = static_cast<int>(index.size());
  if (nodes > parent.size()) {
    fail(ErrorClass::arg, "nnodes is ", nodes, ", but the communicator has only ", parent.size(), " ranks");
  }
  check_ranks("edges", edges, nodes);
  return nodes;
}

Ref<Communicator> Graph::create(Communicator& parent, Integers index, Integers edges) {
  const int nodes = count_nodes(index, edges, parent);
  return embed(parent, nodes, std::make_shared<Graph>(index, edges, rank_among(nodes, parent)));
}

Graph::Graph(Integers index, Integers edges, int own_rank)
    : Topology(Kind::graph), index(copy_of(index)), edges(copy_of(edges)) {
  if (own_rank != undefined) sources = destinations = copy_of(neighbours_of(own_rank));
}

Integers Graph::neighbours_of(int rank) const {
  if (rank < 0 || rank >= std::ssize(index)) {
    fail(ErrorClass::rank, "rank is ", rank, ", but the graph has ranks 0 to ", index.size() - 1);
  }
  return Integers(edges).first(index[rank]).subspan(rank == 0 ? 0 : index[rank - 1]);
}

Ref<Communicator> DistributedGraph::create_adjacent(Communicator& parent, Integers sources,
                                                    Weights source_weights, Integers destinations,
                                                    Weights destination_weights) {
  check_ranks("sources", sources, parent.size(), Nobody::allowed);
  check_ranks("destinations", destinations, parent.size(), Nobody::allowed);
  // What is passed for the weights of no edges does not count against the other side.
  const bool has_none =
      (!source_weights && !sources.empty()) || (!destination_weights && !destinations.empty());
  const bool has_some =
      (source_weights && !sources.empty()) || (destination_weights && !destinations.empty());
  if (has_none && has_some) {
    fail(ErrorClass::arg, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
  }
  auto graph = std::make_shared<DistributedGraph>(!has_none && (source_weights || destination_weights));
  graph->sources = copy_of(sources);
  graph->destinations = copy_of(destinations);
  graph->source_weights = copy_of(source_weights.value_or(Integers()));
  graph->destination_weights = copy_of(destination_weights.value_or(Integers()));
  return embed(parent, parent.size(), std::move(graph));
}

int DistributedGraph::count_edges(Integers degrees) {
  int edges = 0;
  for (const int degree : degrees) {
    if (__builtin_add_overflow(edges, degree, &edges))
      fail(ErrorClass::arg, "the degrees add up to 2^31 or more");
  }
  return edges;
}

Ref<Communicator> DistributedGraph::create(Communicator& parent, Integers sources, Integers degrees,
                                           Integers destinations, Weights weights) {
  check_ranks("sources", sources, parent.size());
  check_ranks("destinations", destinations, parent.size());
  // Both ends hear of repeated edges in the same order, which is how a collective pairs their blocks.
  std::vector<std::vector<EdgeEnd>> lists(parent.size());
  std::size_t edge = 0;
  for (std::size_t node = 0; node < sources.size(); ++node) {
    for (const std::size_t end = edge + degrees[node]; edge < end; ++edge) {
      const int weight = weights ? (*weights)[edge] : 0;
      lists[sources[node]].push_back({destinations[edge], weight, false});
      lists[destinations[edge]].push_back({sources[node], weight, true});
    }
  }
  auto graph = std::make_shared<DistributedGraph>(weights.has_value());
  for (const auto& [other_end, weight, is_incoming] : deliver(lists, parent)) {
    (is_incoming ? graph->sources : graph->destinations).push_back(other_end);
    if (weights) (is_incoming ? graph->source_weights : graph->destination_weights).push_back(weight);
  }
  return embed(parent, parent.size(), std::move(graph));
}

}  // namespace skua::topo
