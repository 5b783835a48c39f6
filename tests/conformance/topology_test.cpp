// Cartesian, graph and distributed-graph topologies.

#include <algorithm>
#include <climits>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

Ints balanced(int nodes, Ints dims) {
  MPI_Dims_create(nodes, static_cast<int>(dims.size()), dims.data());
  return dims;
}

Comm grid(const Ints& dims, const Ints& periods, MPI_Comm parent = MPI_COMM_WORLD) {
  return Comm(ask(MPI_Cart_create, parent, static_cast<int>(dims.size()), dims.data(), periods.data(), 1));
}

// Every falling sequence of factors, in lexicographic order.
std::vector<Ints> factorizations(int product, int count, int highest) {
  if (count == 0) return std::vector<Ints>(product == 1 ? 1 : 0);
  std::vector<Ints> found;
  for (int factor = 1; factor <= std::min(product, highest); ++factor) {
    if (product % factor != 0) continue;
    for (Ints& rest : factorizations(product / factor, count - 1, factor)) {
      rest.insert(rest.begin(), factor);
      found.push_back(rest);
    }
  }
  return found;
}

TEST(Dimensions, AreTheMostBalancedOfAll) {
  const auto by_spread = [](const Ints& a, const Ints& b) {
    const auto reversed = [](const Ints& factors) { return Ints(factors.rbegin(), factors.rend()); };
    return std::pair(a[0] - a.back(), reversed(b)) < std::pair(b[0] - b.back(), reversed(a));
  };
  for (int nodes = 1 + world_rank(); nodes <= 1000; nodes += world_size()) {
    for (int count = 1; count <= 5; ++count) {
      const std::vector<Ints> all = factorizations(nodes, count, nodes);
      ASSERT_EQ(balanced(nodes, Ints(count)), *std::min_element(all.begin(), all.end(), by_spread));
    }
  }
}

TEST(Dimensions, KeepWhatIsGivenAndTakeHugeValues) {
  EXPECT_EQ(balanced(72, {0, 3, 0}), (Ints{6, 3, 4}));
  EXPECT_EQ(balanced(5040, Ints(3)), (Ints{21, 16, 15})) << "20 x 18 x 14 has the same spread";
  EXPECT_EQ(balanced(98784, Ints(5)), (Ints{14, 14, 9, 8, 7}));
  EXPECT_EQ(balanced(1, {}), Ints());
  EXPECT_EQ(balanced(INT_MAX, Ints(2)), (Ints{INT_MAX, 1}));
  EXPECT_EQ(balanced(1000000000, Ints(3)), Ints(3, 1000));
  EXPECT_EQ(balanced(1 << 30, Ints(15)), Ints(15, 4));
  const int most_divisors = 2095133040;
  for (const int count : {2, 3, 4, 6, 8, 10, 13, 100000}) {
    long product = 1;
    for (const int extent : balanced(most_divisors, Ints(count))) product *= extent;
    EXPECT_EQ(product, most_divisors);
  }
}

TEST(Cartesian, RanksAreInRowMajorOrder) {
  const Ints dims = balanced(world_size(), Ints(3));
  const Ints periods = {0, 1, 1};
  const Comm comm(ask(MPI_Comm_dup, grid(dims, {0, 7, 1})));
  EXPECT_EQ(ask(MPI_Topo_test, comm), MPI_CART);
  EXPECT_EQ(ask(MPI_Cartdim_get, comm), 3);
  const auto place_of = [&](int rank) {
    return Ints{rank / (dims[1] * dims[2]), rank / dims[2] % dims[1], rank % dims[2]};
  };
  Ints got_dims(3), got_periods(3), place(3);
  MPI_Cart_get(comm, 3, got_dims.data(), got_periods.data(), place.data());
  EXPECT_EQ(std::tie(got_dims, got_periods), std::tie(dims, periods));
  EXPECT_EQ(place, place_of(world_rank()));
  for (int rank = 0; rank < world_size(); ++rank) {
    MPI_Cart_coords(comm, rank, 3, place.data());
    EXPECT_EQ(place, place_of(rank));
    place[1] -= 5 * dims[1];
    place[2] += dims[2];
    EXPECT_EQ(ask(MPI_Cart_rank, comm, place.data()), rank);
  }
  expect_usable(comm);
  EXPECT_EQ(ask(MPI_Topo_test, Comm(ask(MPI_Comm_split, comm, 0, 0))), MPI_UNDEFINED);
}

TEST(Cartesian, ShiftsWrapOnlyOnPeriodicAxes) {
  const long size = world_size();
  for (const int periodic : {0, 1}) {
    const Comm line = grid({1, world_size()}, {0, periodic});
    const auto rank_at = [&](long place) -> long {
      if (periodic != 0) return (place % size + size) % size;
      return place >= 0 && place < size ? place : long{MPI_PROC_NULL};
    };
    for (const long steps : {0, 1, -1, 2, -11, INT_MAX, INT_MIN}) {
      int source = 0;
      EXPECT_EQ(ask(MPI_Cart_shift, line, 1, static_cast<int>(steps), &source),
                rank_at(world_rank() + steps));
      EXPECT_EQ(source, rank_at(world_rank() - steps));
    }
  }
}

TEST(Cartesian, SpareRanksAreLeftOut) {
  const int nodes = (world_size() + 1) / 2;
  const int period = 0;
  const bool is_in = world_rank() < nodes;
  EXPECT_EQ(ask(MPI_Cart_map, MPI_COMM_WORLD, 1, &nodes, &period), is_in ? world_rank() : MPI_UNDEFINED);
  const Comm line = grid({nodes}, {period});
  ASSERT_EQ(line != MPI_COMM_NULL, is_in);
  if (is_in) expect_usable(line);
  EXPECT_EQ(grid({}, {}) != MPI_COMM_NULL, world_rank() == 0);
}

TEST(Cartesian, SubgridsKeepTheirAxes) {
  const Ints dims = balanced(world_size(), Ints(3));
  const Ints periods = {1, 0, 1};
  const Comm comm = grid(dims, periods);
  for (int choice = 0; choice < 8; ++choice) {
    const Ints keep = {choice & 1, choice & 2, choice & 4};
    Ints own(3), other(3), members, kept_dims, kept_periods, kept_place;
    MPI_Cart_coords(comm, world_rank(), 3, own.data());
    for (int rank = 0; rank < world_size(); ++rank) {
      MPI_Cart_coords(comm, rank, 3, other.data());
      for (int axis = 0; axis < 3; ++axis) other[axis] = keep[axis] != 0 ? own[axis] : other[axis];
      if (other == own) members.push_back(rank);
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (keep[axis] == 0) continue;
      kept_dims.push_back(dims[axis]);
      kept_periods.push_back(periods[axis]);
      kept_place.push_back(own[axis]);
    }
    const Comm sub(ask(MPI_Cart_sub, comm, keep.data()));
    EXPECT_EQ(peer_world_ranks(sub), members);
    const int count = ask(MPI_Cartdim_get, sub);
    Ints got_dims(count), got_periods(count), got_place(count);
    MPI_Cart_get(sub, count, got_dims.data(), got_periods.data(), got_place.data());
    EXPECT_EQ(std::tie(got_dims, got_periods, got_place), std::tie(kept_dims, kept_periods, kept_place));
    expect_usable(sub);
  }
}

TEST(Graph, GivesBackItsEdges) {
  const int nodes = std::max(world_size() - 1, 1);
  Ints index, edges;
  const auto neighbours_of = [&](int node) { return node == 1 ? Ints() : Ints{node, 0, nodes - 1, 0}; };
  for (int node = 0; node < nodes; ++node) {
    for (const int other : neighbours_of(node)) edges.push_back(other);
    index.push_back(static_cast<int>(edges.size()));
  }
  const bool is_in = world_rank() < nodes;
  EXPECT_EQ(ask(MPI_Graph_map, MPI_COMM_WORLD, nodes, index.data(), edges.data()),
            is_in ? world_rank() : MPI_UNDEFINED);
  EXPECT_EQ(ask(MPI_Graph_create, MPI_COMM_WORLD, 0, nullptr, nullptr, 0), MPI_COMM_NULL);
  const Comm comm(ask(MPI_Graph_create, MPI_COMM_WORLD, nodes, index.data(), edges.data(), 1));
  ASSERT_EQ(comm != MPI_COMM_NULL, is_in);
  if (!is_in) return;

  EXPECT_EQ(ask(MPI_Topo_test, comm), MPI_GRAPH);
  int got_nodes = 0;
  Ints got_edges(ask(MPI_Graphdims_get, comm, &got_nodes));
  Ints got_index(got_nodes);
  MPI_Graph_get(comm, got_nodes, static_cast<int>(got_edges.size()), got_index.data(), got_edges.data());
  EXPECT_EQ(std::tie(got_index, got_edges), std::tie(index, edges));
  for (int node = 0; node < nodes; ++node) {
    Ints got(ask(MPI_Graph_neighbors_count, comm, node));
    MPI_Graph_neighbors(comm, node, static_cast<int>(got.size()), got.data());
    EXPECT_EQ(got, neighbours_of(node));
  }
  Ints too_few = {-7, -7};
  MPI_Graph_neighbors(comm, 0, 1, too_few.data());
  EXPECT_EQ(too_few, (Ints{0, -7}));
}

// Sources, their weights, destinations and their weights.
std::vector<Ints> adjacency(MPI_Comm comm, bool weighted) {
  EXPECT_EQ(ask(MPI_Topo_test, comm), MPI_DIST_GRAPH);
  int in = 0;
  int out = 0;
  EXPECT_EQ(ask(MPI_Dist_graph_neighbors_count, comm, &in, &out) != 0, weighted);
  std::vector<Ints> lists = {Ints(in), Ints(weighted ? in : 0), Ints(out), Ints(weighted ? out : 0)};
  MPI_Dist_graph_neighbors(comm, in, lists[0].data(), weighted ? lists[1].data() : MPI_UNWEIGHTED, out,
                           lists[2].data(), weighted ? lists[3].data() : MPI_UNWEIGHTED);
  return lists;
}

TEST(DistributedGraph, AdjacentKeepsOrderAndWeights) {
  const Ints from = {previous_rank(), MPI_PROC_NULL, world_rank()};
  const Ints to = {world_rank(), next_rank()};
  const Ints from_weights = {4, 0, 9};
  const Ints to_weights = {9, 4};
  const auto create = [&](int in, const int* in_weights, int out, const int* out_weights) {
    return Comm(ask(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, in, from.data(), in_weights, out,
                    to.data(), out_weights, MPI_INFO_NULL, 1));
  };
  EXPECT_EQ(adjacency(create(3, from_weights.data(), 2, to_weights.data()), true),
            (std::vector{from, from_weights, to, to_weights}));
  EXPECT_EQ(adjacency(create(3, MPI_UNWEIGHTED, 2, MPI_UNWEIGHTED), false),
            (std::vector<Ints>{from, {}, to, {}}));
  EXPECT_EQ(adjacency(create(0, MPI_WEIGHTS_EMPTY, 0, MPI_WEIGHTS_EMPTY), true), std::vector<Ints>(4));
  EXPECT_EQ(adjacency(create(0, MPI_UNWEIGHTED, 0, MPI_UNWEIGHTED), false), std::vector<Ints>(4));
}

TEST(DistributedGraph, EdgesReachBothEndsFromAnyRank) {
  // Each rank but the last names edges of the next rank: two to rank 0 and one to the naming rank.
  const auto edges_named_by = [](int rank) { return rank + 1 < world_size() ? 3 : 0; };
  const auto ends_named_by = [](int rank) { return Ints{0, rank, 0}; };
  for (const bool weighted : {false, true}) {
    std::vector<Ints> expected(4);
    for (int rank = 0; rank < world_size(); ++rank) {
      for (int edge = 0; edge < edges_named_by(rank); ++edge) {
        const int ends[] = {rank + 1, ends_named_by(rank)[edge]};
        for (const int side : {0, 1}) {
          if (ends[1 - side] != world_rank()) continue;
          expected[2 * side].push_back(ends[side]);
          if (weighted) expected[2 * side + 1].push_back(10 * rank + edge);
        }
      }
    }
    const int source = next_rank();
    const int degree = edges_named_by(world_rank());
    const Ints weights = {10 * world_rank(), 10 * world_rank() + 1, 10 * world_rank() + 2};
    const int* given = degree == 0 ? MPI_WEIGHTS_EMPTY : weights.data();
    const Comm comm(ask(MPI_Dist_graph_create, MPI_COMM_WORLD, 1, &source, &degree,
                        ends_named_by(world_rank()).data(), weighted ? given : MPI_UNWEIGHTED, MPI_INFO_NULL,
                        0));
    EXPECT_EQ(adjacency(comm, weighted), expected);
    expect_usable(comm);
  }
}

TEST(Topology, BadArgumentsAreNamed) {
  const Comm plain = world_with_errors_returned();
  const Comm line = grid({world_size()}, {0}, plain);
  MPI_Comm made = MPI_COMM_WORLD;
  int number = 0;
  const int too_many = world_size() + 1;
  const int zero = 0;
  const int minus = -77;
  EXPECT_TRUE(is_refusal(MPI_Cart_create(plain, 1, &too_many, &zero, 0, &made), MPI_ERR_ARG, text(too_many)));
  EXPECT_EQ(made, MPI_COMM_NULL);
  EXPECT_TRUE(is_refusal(MPI_Cart_create(plain, 1, &minus, &zero, 0, &made), MPI_ERR_DIMS, "-77"));
  EXPECT_TRUE(is_refusal(MPI_Cartdim_get(plain, &number), MPI_ERR_TOPOLOGY, "no topology"));
  EXPECT_TRUE(is_refusal(MPI_Graph_neighbors_count(line, 0, &number), MPI_ERR_TOPOLOGY, "Cartesian"));
  EXPECT_TRUE(is_refusal(MPI_Cart_rank(line, &minus, &number), MPI_ERR_ARG, "-77"));
  EXPECT_TRUE(is_refusal(MPI_Cart_coords(line, 77, 1, &number), MPI_ERR_RANK, "77"));
  EXPECT_TRUE(is_refusal(MPI_Cart_coords(line, 0, 0, &number), MPI_ERR_ARG, "maxdims"));
  EXPECT_TRUE(is_refusal(MPI_Cart_shift(line, 1, 1, &number, &number), MPI_ERR_ARG, "direction"));
  const int one = 1;
  EXPECT_TRUE(is_refusal(MPI_Graph_create(plain, 1, &minus, &zero, 0, &made), MPI_ERR_ARG, "index[0]"));
  EXPECT_TRUE(is_refusal(MPI_Graph_create(plain, 1, &one, &one, 0, &made), MPI_ERR_RANK, "edges[0]"));
  const auto adjacent = [&](const int* rank, const int* weights) {
    return MPI_Dist_graph_create_adjacent(plain, 1, rank, weights, 1, &zero, &one, MPI_INFO_NULL, 0, &made);
  };
  EXPECT_TRUE(is_refusal(adjacent(&too_many, &one), MPI_ERR_RANK, "sources[0]"));
  EXPECT_TRUE(is_refusal(adjacent(&zero, &minus), MPI_ERR_ARG, "sourceweights[0]"));
  EXPECT_TRUE(is_refusal(adjacent(&zero, MPI_WEIGHTS_EMPTY), MPI_ERR_ARG, "MPI_WEIGHTS_EMPTY"));
  EXPECT_TRUE(is_refusal(adjacent(&zero, MPI_UNWEIGHTED), MPI_ERR_ARG, "MPI_UNWEIGHTED"));
  EXPECT_TRUE(is_refusal(MPI_Neighbor_alltoall(&one, 1, MPI_INT, &number, 1, MPI_INT, plain),
                         MPI_ERR_TOPOLOGY, "no topology"));
  expect_usable(Comm(ask(MPI_Comm_dup, plain)));

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  Ints dims = {0, 5};
  EXPECT_TRUE(is_refusal(MPI_Dims_create(12, 2, dims.data()), MPI_ERR_DIMS, "dims[1] is 5"));
  EXPECT_TRUE(is_refusal(MPI_Dims_create(10, 1, &dims[1]), MPI_ERR_DIMS, "10"));
  EXPECT_TRUE(is_refusal(MPI_Dims_create(0, 2, dims.data()), MPI_ERR_ARG, "nnodes"));
  EXPECT_EQ(dims, (Ints{0, 5}));
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

}  // namespace
}  // namespace skua::test
