// The neighbourhood collectives, in all forms and on all kinds of topology.

#include <functional>
#include <optional>

#include "tests/conformance/harness/forms.hpp"

namespace skua::test {
namespace {

// Where a received block comes from: a rank, and the block's place among those that the rank sends.
struct Origin {
  int rank;
  int block;
};

struct Neighbourhood {
  std::string name;
  Comm comm;
  int outdegree;
  std::vector<Origin> origins;
};

Neighbourhood grid(Ints dims, const Ints& periods) {
  const int count = static_cast<int>(dims.size());
  MPI_Dims_create(world_size(), count, dims.data());
  Neighbourhood result{text("grid of ", count),
                       Comm(ask(MPI_Cart_create, MPI_COMM_WORLD, count, dims.data(), periods.data(), 0)),
                       2 * count};
  for (int axis = 0; axis < count; ++axis) {
    int below = 0;
    const int above = ask(MPI_Cart_shift, result.comm, axis, 1, &below);
    result.origins.push_back({below, 2 * axis + 1});
    result.origins.push_back({above, 2 * axis});
  }
  return result;
}

// The nth edge from one rank to another is the nth that the other has from it.
std::vector<Origin> origins_in_graph(const Ints& sources, const std::function<Ints(int)>& destinations_of) {
  std::vector<Origin> origins;
  Ints next_block(world_size());
  for (const int source : sources) {
    int& block = next_block[source];
    while (destinations_of(source).at(block) != world_rank()) ++block;
    origins.push_back({source, block++});
  }
  return origins;
}

Neighbourhood doubled_ring() {
  const auto neighbours_of = [](int rank) {
    const int next = (rank + 1) % world_size();
    const int previous = (rank + world_size() - 1) % world_size();
    return Ints{next, previous, rank, previous, next};
  };
  Ints index, edges;
  for (int rank = 0; rank < world_size(); ++rank) {
    for (const int other : neighbours_of(rank)) edges.push_back(other);
    index.push_back(static_cast<int>(edges.size()));
  }
  return {"graph", Comm(ask(MPI_Graph_create, MPI_COMM_WORLD, world_size(), index.data(), edges.data(), 0)),
          5, origins_in_graph(neighbours_of(world_rank()), neighbours_of)};
}

// Rank 0 only receives, and the others only send.
Neighbourhood funnel() {
  const auto destinations_of = [](int rank) { return Ints(rank % 3, 0); };
  Ints sources;
  for (int rank = world_size() - 1; world_rank() == 0 && rank > 0; --rank)
    sources.insert(sources.end(), rank % 3, rank);
  const Ints destinations = destinations_of(world_rank());
  const int outdegree = static_cast<int>(destinations.size());
  return {"funnel",
          Comm(ask(MPI_Dist_graph_create_adjacent, MPI_COMM_WORLD, static_cast<int>(sources.size()),
                   sources.data(), MPI_UNWEIGHTED, outdegree, destinations.data(), MPI_UNWEIGHTED,
                   MPI_INFO_NULL, 0)),
          outdegree, origins_in_graph(sources, destinations_of)};
}

// The blocks of one side. Varying ones lie last first, with gaps.
struct Side {
  Side(const std::vector<Words>& blocks, bool varying, bool is_target) {
    const int total = static_cast<int>(blocks.size());
    Ints sizes(total), starts(total), byte_starts(total);
    for (int turn = 0; turn < total; ++turn) {
      const int block = varying ? total - 1 - turn : turn;
      if (varying) contents.push_back(blank_word);
      sizes[block] = static_cast<int>(blocks[block].size());
      starts[block] = static_cast<int>(contents.size());
      byte_starts[block] = 4 * starts[block];
      contents.insert(contents.end(), blocks[block].begin(), blocks[block].end());
    }
    counts = Counts(sizes);
    displacements = Counts(starts);
    byte_displacements = Counts(byte_starts);
    types.assign(total, MPI_UINT32_T);
    memory.emplace(is_target ? Words(contents.size(), blank_word) : contents);
  }

  Words contents;
  Counts counts{Ints()};
  Counts displacements{Ints()};
  Counts byte_displacements{Ints()};
  std::vector<MPI_Datatype> types;
  std::optional<Memory> memory;
};

// What a test passes to a collective, and the way to call it.
struct Exchange {
  template <class Forms, class... Arguments>
  void run(const Forms& forms, const Arguments&... arguments) {
    run_form(form, forms, {&*out.memory, &*in.memory}, arguments..., comm);
  }
  void* source() const { return out.memory->data(); }
  void* target() const { return in.memory->data(); }

  Form form;
  MPI_Comm comm;
  // Of the first block that is sent.
  int count;
  Side out;
  Side in;
};

enum class Sent { one_for_all, one_each };

void check(Sent kind, bool varying, const std::function<void(Exchange&)>& call) {
  const Neighbourhood all[] = {grid({0}, {1}), grid({0, 0}, {0, 1}), grid({1, 0, 0}, {1, 1, 0}),
                               doubled_ring(), funnel()};
  int turn = 0;
  for (const Neighbourhood& around : all) {
    for (const Form form : all_forms) {
      SCOPED_TRACE(text(around.name, ", ", describe(form)));
      const int counts[] = {3, 0, 1, 2000, 20000};
      const int count = counts[turn++ % 5];
      const auto sent = [&](Origin origin) {
        if (origin.rank == MPI_PROC_NULL) return Words(count, blank_word);
        const int seed = origin.rank * 7 + (kind == Sent::one_each ? origin.block : 0);
        return random_words(varying ? count * (seed % 3) : count, seed);
      };
      std::vector<Words> outgoing, incoming;
      for (int block = 0; block < (kind == Sent::one_each ? around.outdegree : 1); ++block) {
        outgoing.push_back(sent({world_rank(), block}));
      }
      for (const Origin origin : around.origins) incoming.push_back(sent(origin));
      Exchange exchange{form, around.comm, static_cast<int>(sent({world_rank(), 0}).size()),
                        Side(outgoing, varying && kind == Sent::one_each, false),
                        Side(incoming, varying, true)};
      call(exchange);
      EXPECT_TRUE(exchange.in.memory->holds(exchange.in.contents));
    }
  }
}

TEST(Neighbourhood, Allgather) {
  check(Sent::one_for_all, false, [](Exchange& e) {
    e.run(FORMS(Neighbor_allgather, Ineighbor_allgather), e.source(), e.count, MPI_UINT32_T, e.target(),
          e.count, MPI_UINT32_T);
  });
}

TEST(Neighbourhood, Allgatherv) {
  check(Sent::one_for_all, true, [](Exchange& e) {
    e.run(FORMS(Neighbor_allgatherv, Ineighbor_allgatherv), e.source(), e.count, MPI_UINT32_T, e.target(),
          e.in.counts, e.in.displacements, MPI_UINT32_T);
  });
}

TEST(Neighbourhood, Alltoall) {
  check(Sent::one_each, false, [](Exchange& e) {
    const Type block = committed(ask(MPI_Type_contiguous, e.count, MPI_UINT32_T));
    e.run(FORMS(Neighbor_alltoall, Ineighbor_alltoall), e.source(), e.count, MPI_UINT32_T, e.target(), 1,
          block.get());
  });
}

TEST(Neighbourhood, Alltoallv) {
  check(Sent::one_each, true, [](Exchange& e) {
    e.run(FORMS(Neighbor_alltoallv, Ineighbor_alltoallv), e.source(), e.out.counts, e.out.displacements,
          MPI_UINT32_T, e.target(), e.in.counts, e.in.displacements, MPI_UINT32_T);
  });
}

TEST(Neighbourhood, Alltoallw) {
  check(Sent::one_each, true, [](Exchange& e) {
    e.run(FORMS(Neighbor_alltoallw, Ineighbor_alltoallw), e.source(), e.out.counts, e.out.byte_displacements,
          e.out.types.data(), e.target(), e.in.counts, e.in.byte_displacements, e.in.types.data());
  });
}

TEST(Neighbourhood, OverlappingCallsOutliveTheirCommunicator) {
  constexpr int calls = 4;
  Neighbourhood ring = grid({0}, {1});
  int sent[calls];
  int received[calls][2];
  Requests requests(calls);
  for (int call = 0; call < calls; ++call) {
    sent[call] = 100 * call + world_rank();
    MPI_Ineighbor_allgather(&sent[call], 1, MPI_INT, received[call], 1, MPI_INT, ring.comm, &requests[call]);
  }
  ring.comm = Comm();
  for (int call = calls - 1; call >= 0; --call) {
    wait_for(requests[call]);
    EXPECT_EQ(Ints(received[call], received[call] + 2),
              (Ints{100 * call + previous_rank(), 100 * call + next_rank()}));
  }
}

}  // namespace
}  // namespace skua::test
