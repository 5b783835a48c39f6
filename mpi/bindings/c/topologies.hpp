#pragma once

#include <algorithm>

#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/topo/cartesian.hpp"
#include "mpi/topo/dimensions.hpp"
#include "mpi/topo/graphs.hpp"
#include "mpi/topo/hardware.hpp"
#include "mpi/topo/split_type.hpp"

namespace skua::bindings {

using topo::Cartesian;
using topo::DistributedGraph;
using topo::Graph;

namespace kind {

using DimensionCount = NonNegative<ErrorClass::dims>;

struct TopologyKind : Enumeration<TopologyKind> {
  static constexpr Choice<topo::Topology::Kind> choices[] = {
      {MPI_CART, topo::Topology::Kind::cartesian},
      {MPI_GRAPH, topo::Topology::Kind::graph},
      {MPI_DIST_GRAPH, topo::Topology::Kind::distributed_graph}};
};

struct Split : Enumeration<Split> {
  static constexpr Choice<topo::SplitType> choices[] = {
      {MPI_UNDEFINED, topo::SplitType::none},
      {MPI_COMM_TYPE_SHARED, topo::SplitType::shared},
      {MPI_COMM_TYPE_HW_UNGUIDED, topo::SplitType::hardware_unguided},
      {MPI_COMM_TYPE_HW_GUIDED, topo::SplitType::hardware_guided},
      {MPI_COMM_TYPE_RESOURCE_GUIDED, topo::SplitType::resource_guided}};
  static constexpr const char* expected = "MPI_UNDEFINED or one of the MPI_COMM_TYPE_ constants";
};

struct ChangedHints {
  static Info* read(Argument<MPI_Info> handle) {
    return handle.value == MPI_INFO_NULL ? nullptr : &InfoObject::read(handle);
  }
};

}  // namespace kind

inline Ref<Communicator> split_by_type(Communicator& parent, Argument<int> type, int key, Info* info) {
#ifdef OPEN_MPI
  // Open MPI's own types leave out no rank: one that is not bound within a single resource is alone.
  constexpr const char* resources[] = {"hwthread", "core", "l1", "l2", "l3", "socket", "numa"};
  if (type.value == OMPI_COMM_TYPE_CU || type.value == OMPI_COMM_TYPE_CLUSTER)
    return comm::split(parent, 0, key);
  if (type.value >= OMPI_COMM_TYPE_HWTHREAD && type.value <= OMPI_COMM_TYPE_HOST) {
    Ref<Communicator> node = topo::split_type(parent, topo::SplitType::shared, key, info);
    if (!node || type.value > OMPI_COMM_TYPE_NUMA) return node;
    const int kind = topo::find_resource(resources[type.value - OMPI_COMM_TYPE_HWTHREAD]).value_or(0);
    const int instance = topo::current_location()[kind];
    return comm::split(*node, instance == undefined ? node->rank() : node->size() + instance, 0);
  }
#endif
  return topo::split_type(parent, kind::Split::read(type), key, info);
}

inline Ref<Communicator> with_hints(const Info& hints, Ref<Communicator> comm) {
  comm->set_info(hints);
  return comm;
}

template <class Integer>
std::optional<std::span<Integer>> weight_array(Argument<Integer*> weights, Count edges) {
  if (weights.value == MPI_UNWEIGHTED) return std::nullopt;
  if (weights.value == MPI_WEIGHTS_EMPTY && edges != 0) {
    fail(ErrorClass::arg, weights.name, " is MPI_WEIGHTS_EMPTY, but there are ", edges, " edges");
  }
  return elements(weights, edges);
}

inline topo::Weights read_weights(Argument<const int*> given, Count edges) {
  const topo::Weights weights = weight_array(given, edges);
  if (weights) in_array<kind::Length>(given, edges);
  return weights;
}

// As many values as the program has room for.
inline std::span<int> give(topo::Integers values, std::span<int> room) {
  room = room.first(std::min(values.size(), room.size()));
  std::copy_n(values.begin(), room.size(), room.begin());
  return room;
}

inline void give_ranks(topo::Integers ranks, std::span<int> room) {
  for (int& rank : give(ranks, room)) rank = kind::Rank::write(rank);
}

inline void give_weights(topo::Integers weights, Argument<int*> given, int room) {
  if (const auto array = weight_array(given, std::min<Count>(std::ssize(weights), room)))
    give(weights, *array);
}

}  // namespace skua::bindings
