// Each collective against a model of its result.

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "tests/conformance/harness/trial.hpp"

namespace skua::test {
namespace {

// The block of each peer when all have one size or, for the v forms, each its own.
Blocks blocks_of_peers(const Trial& trial, bool varying) {
  if (!varying) return Blocks::even(trial.peer_count, trial.count);
  Ints counts;
  for (const int peer : trial.peers) counts.push_back(trial.count_between(peer, 0));
  return Blocks::scattered(counts);
}

int own_count(const Trial& trial, bool varying) {
  return varying ? trial.count_between(trial.self, 0) : trial.count;
}

// Gather, allgather and their v forms. `call` gets the send arguments, the receive buffer and its blocks.
void check_gathering(Trial& trial, bool varying, bool receives, const auto& call) {
  const Blocks blocks = blocks_of_peers(trial, varying);
  const Words own = words_from(trial.self, 0, own_count(trial, varying));
  const WordBuffer& source = trial.source(own);
  WordBuffer& target = trial.target(blocks.length);
  if (trial.in_place && receives) {
    target.write(blocks.filled([&](int peer, int) { return peer == trial.rank ? own : Words(); }));
    call(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, target, blocks);
  } else {
    call(source.address(), own.size(), source.type(), target, blocks);
  }
  const auto sent_by = [&](int peer, int count) { return words_from(trial.peers[peer], 0, count); };
  EXPECT_TRUE(target.holds(receives ? blocks.filled(sent_by) : Words()));
  EXPECT_TRUE(source.holds(own));
}

// Scatter and scatterv. `call` gets the send buffer, its blocks and the receive arguments.
void check_scattering(Trial& trial, bool varying, const auto& call) {
  const Blocks blocks = blocks_of_peers(trial, varying);
  const auto sent_to = [&](int peer, int count) { return words_from(trial.self, trial.peers[peer], count); };
  const Words all = trial.is_root ? blocks.filled(sent_to) : Words();
  const int count = own_count(trial, varying);
  const WordBuffer& source = trial.source(all);
  const WordBuffer& target = trial.target(count);
  if (trial.in_place && trial.is_root) {
    call(source, blocks, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL);
  } else {
    call(source, blocks, target.address(), count, target.type());
    EXPECT_TRUE(target.holds(trial.is_leaf ? words_from(trial.world_root, trial.self, count) : Words()));
  }
  EXPECT_TRUE(source.holds(all));
}

// One side of an all-to-all.
struct Side {
  void* address;
  MPI_Datatype type;
  int extent;
  Blocks blocks;
};

void check_exchange(Trial& trial, bool varying, const std::function<void(const Side&, const Side&)>& call) {
  const auto blocks = [&](bool sending) {
    if (!varying) return Blocks::even(trial.peer_count, trial.count);
    Ints counts;
    for (const int peer : trial.peers) {
      // In place, a rank sends as much to a peer as it receives from it.
      const bool self_first = trial.in_place ? trial.self < peer : sending;
      counts.push_back(self_first ? trial.count_between(trial.self, peer)
                                  : trial.count_between(peer, trial.self));
    }
    return Blocks::scattered(counts);
  };
  const Blocks outgoing = blocks(true);
  const Blocks incoming = blocks(false);
  const Words sent =
      outgoing.filled([&](int peer, int count) { return words_from(trial.self, trial.peers[peer], count); });
  const WordBuffer& source = trial.source(sent);
  const WordBuffer& target = trial.target(incoming.length, trial.in_place ? sent : Words());
  call(trial.in_place ? Side{MPI_IN_PLACE, MPI_DATATYPE_NULL, 0, {}}
                      : Side{source.address(), source.type(), source.extent(), outgoing},
       Side{target.address(), target.type(), target.extent(), incoming});
  EXPECT_TRUE(target.holds(incoming.filled(
      [&](int peer, int count) { return words_from(trial.peers[peer], trial.self, count); })));
  EXPECT_TRUE(source.holds(sent));
}

// Reductions of `count` words. `call` gets both addresses and the datatype; `expected` starts the result.
void check_reduction(Trial& trial, int count, bool in_place, const Words& expected, const auto& call) {
  const Words own = words_from(trial.self, 0, count);
  const WordBuffer& source = trial.source(own);
  const WordBuffer& target = in_place ? trial.target(count, own) : trial.target(expected.size());
  call(in_place ? MPI_IN_PLACE : source.address(), target.address(), target.type());
  Words result = target.read<std::uint32_t>();
  result.resize(expected.size());
  EXPECT_TRUE(same(result, expected));
  EXPECT_TRUE(source.holds(own));
}

// The reduction over the peers, of which this rank gets its block.
Words own_share(const Trial& trial, const Ints& counts) {
  const int start = std::accumulate(counts.begin(), counts.begin() + trial.rank, 0);
  const Words all = trial.operation.expected(trial.peers, std::accumulate(counts.begin(), counts.end(), 0));
  return {all.begin() + start, all.begin() + start + counts[trial.rank]};
}

Words prefix(const Trial& trial, int ranks) {
  if (ranks == 0) return {};
  return trial.operation.expected({trial.peers.begin(), trial.peers.begin() + ranks}, trial.count);
}

TEST(Collective, Bcast) {
  for_each_trial({}, [](Trial& trial) {
    const Words words = words_from(trial.world_root, 0, trial.count);
    const WordBuffer& buffer = trial.target(trial.count, trial.is_root ? words : Words());
    trial.run(FORMS(Bcast, Ibcast), buffer.address(), trial.count, buffer.type(), trial.root);
    EXPECT_TRUE(buffer.holds(trial.is_root || trial.is_leaf ? words : Words()));
  });
}

TEST(Collective, Gather) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_gathering(trial, false, trial.is_root,
                    [&](void* source, int count, MPI_Datatype type, const WordBuffer& target, const Blocks&) {
                      trial.run(FORMS(Gather, Igather), source, count, type, target.address(), trial.count,
                                target.type(), trial.root);
                    });
  });
}

TEST(Collective, Gatherv) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_gathering(
        trial, true, trial.is_root,
        [&](void* source, int count, MPI_Datatype type, const WordBuffer& target, const Blocks& blocks) {
          trial.run(FORMS(Gatherv, Igatherv), source, count, type, target.address(), Counts(blocks.counts),
                    Counts(blocks.places), target.type(), trial.root);
        });
  });
}

TEST(Collective, Allgather) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_gathering(trial, false, true,
                    [&](void* source, int count, MPI_Datatype type, const WordBuffer& target, const Blocks&) {
                      trial.run(FORMS(Allgather, Iallgather), source, count, type, target.address(),
                                trial.count, target.type());
                    });
  });
}

TEST(Collective, Allgatherv) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_gathering(
        trial, true, true,
        [&](void* source, int count, MPI_Datatype type, const WordBuffer& target, const Blocks& blocks) {
          trial.run(FORMS(Allgatherv, Iallgatherv), source, count, type, target.address(),
                    Counts(blocks.counts), Counts(blocks.places), target.type());
        });
  });
}

TEST(Collective, Scatter) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_scattering(
        trial, false,
        [&](const WordBuffer& source, const Blocks&, void* target, int count, MPI_Datatype type) {
          trial.run(FORMS(Scatter, Iscatter), source.address(), trial.count, source.type(), target, count,
                    type, trial.root);
        });
  });
}

TEST(Collective, Scatterv) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_scattering(
        trial, true,
        [&](const WordBuffer& source, const Blocks& blocks, void* target, int count, MPI_Datatype type) {
          trial.run(FORMS(Scatterv, Iscatterv), source.address(), Counts(blocks.counts),
                    Counts(blocks.places), source.type(), target, count, type, trial.root);
        });
  });
}

TEST(Collective, Alltoall) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_exchange(trial, false, [&](const Side& send, const Side& receive) {
      trial.run(FORMS(Alltoall, Ialltoall), send.address, trial.count, send.type, receive.address,
                trial.count, receive.type);
    });
  });
}

void check_alltoallv(Trial& trial) {
  check_exchange(trial, true, [&](const Side& send, const Side& receive) {
    trial.run(FORMS(Alltoallv, Ialltoallv), send.address, Counts(send.blocks.counts),
              Counts(send.blocks.places), send.type, receive.address, Counts(receive.blocks.counts),
              Counts(receive.blocks.places), receive.type);
  });
}

TEST(Collective, Alltoallv) { for_each_trial({.block_per_peer = true}, check_alltoallv); }

TEST(Collective, AlltoallvInPlaceWithEmptyBlocks) {
  for (int seed = 0; seed < 60; ++seed) {
    // With a count of two, half of the blocks are empty.
    Trial trial(MPI_COMM_WORLD, 2, all_forms[seed % std::size(all_forms)], {}, seed);
    trial.in_place = true;
    SCOPED_TRACE(trial.description());
    check_alltoallv(trial);
  }
}

// Describes the block of each odd peer as one element of its own datatype.
struct TypedBlocks {
  explicit TypedBlocks(const Side& side) : counts(side.blocks.counts), types(counts.size(), side.type) {
    for (const int place : side.blocks.places) byte_places.push_back(place * side.extent);
    for (std::size_t peer = 1; peer < counts.size() && side.extent > 0; peer += 2) {
      types[peer] = owned.emplace_back(committed(ask(MPI_Type_contiguous, counts[peer], side.type)));
      counts[peer] = 1;
    }
  }

  Ints counts;
  Ints byte_places;
  std::vector<MPI_Datatype> types;
  std::vector<Type> owned;
};

TEST(Collective, Alltoallw) {
  for_each_trial({.block_per_peer = true}, [](Trial& trial) {
    check_exchange(trial, true, [&](const Side& send, const Side& receive) {
      const TypedBlocks out(send);
      const TypedBlocks in(receive);
      trial.run(FORMS(Alltoallw, Ialltoallw), send.address, Counts(out.counts), Counts(out.byte_places),
                out.types.data(), receive.address, Counts(in.counts), Counts(in.byte_places),
                in.types.data());
    });
  });
}

TEST(Collective, Reduce) {
  for_each_trial({.reduces = true}, [](Trial& trial) {
    const Words expected = trial.is_root ? trial.operation.expected(trial.peers, trial.count) : Words();
    check_reduction(trial, trial.count, trial.in_place && trial.is_root, expected,
                    [&](void* source, void* target, MPI_Datatype type) {
                      trial.run(FORMS(Reduce, Ireduce), source, trial.is_root ? target : nullptr, trial.count,
                                type, trial.operation.op(), trial.root);
                    });
  });
}

TEST(Collective, Allreduce) {
  for_each_trial({.reduces = true}, [](Trial& trial) {
    check_reduction(trial, trial.count, trial.in_place, trial.operation.expected(trial.peers, trial.count),
                    [&](void* source, void* target, MPI_Datatype type) {
                      trial.run(FORMS(Allreduce, Iallreduce), source, target, trial.count, type,
                                trial.operation.op());
                    });
  });
}

TEST(Collective, ReduceScatterBlock) {
  for_each_trial({.reduces = true, .block_per_peer = true}, [](Trial& trial) {
    // Both groups of an intercommunicator must give vectors of one length.
    const int count = trial.inter ? trial.count * trial.peer_count : trial.count;
    check_reduction(trial, count * trial.members.size(), trial.in_place,
                    own_share(trial, Ints(trial.members.size(), count)),
                    [&](void* source, void* target, MPI_Datatype type) {
                      trial.run(FORMS(Reduce_scatter_block, Ireduce_scatter_block), source, target, count,
                                type, trial.operation.op());
                    });
  });
}

TEST(Collective, ReduceScatter) {
  for_each_trial({.reduces = true, .block_per_peer = true}, [](Trial& trial) {
    // The last rank of each group takes what the others leave of a length that both groups know.
    const int length = trial.count == 0 ? 0 : (trial.count + 1) * world_size();
    Ints counts;
    for (const int member : trial.members) counts.push_back(trial.count_between(member, 0));
    counts.back() = length - std::accumulate(counts.begin(), counts.end() - 1, 0);
    check_reduction(trial, length, trial.in_place, own_share(trial, counts),
                    [&](void* source, void* target, MPI_Datatype type) {
                      trial.run(FORMS(Reduce_scatter, Ireduce_scatter), source, target, Counts(counts), type,
                                trial.operation.op());
                    });
  });
}

TEST(Collective, Scan) {
  for_each_trial({.reduces = true, .intercommunicators = false}, [](Trial& trial) {
    check_reduction(trial, trial.count, trial.in_place, prefix(trial, trial.rank + 1),
                    [&](void* source, void* target, MPI_Datatype type) {
                      trial.run(FORMS(Scan, Iscan), source, target, trial.count, type, trial.operation.op());
                    });
  });
}

TEST(Collective, Exscan) {
  for_each_trial({.reduces = true, .intercommunicators = false}, [](Trial& trial) {
    // Rank 0 has no result, but it gives a whole buffer.
    const WordBuffer& spare = trial.target(trial.count);
    check_reduction(trial, trial.count, trial.in_place, prefix(trial, trial.rank),
                    [&](void* source, void* target, MPI_Datatype type) {
                      trial.run(FORMS(Exscan, Iexscan), source,
                                trial.rank == 0 && !trial.in_place ? spare.address() : target, trial.count,
                                type, trial.operation.op());
                    });
  });
}

TEST(NoData, ArgumentsAreStillChecked) {
  const Comm comm = world_with_errors_returned();
  MPI_Barrier(comm);
  const Ints zeros(world_size());
  const auto stale = static_cast<MPI_Datatype>(Type(committed(ask(MPI_Type_contiguous, 2, MPI_INT))));
  int word = 0;
  EXPECT_TRUE(is_refusal(MPI_Bcast(&word, 0, MPI_INT, 77, comm), MPI_ERR_ROOT, "77"));
  EXPECT_TRUE(is_refusal(MPI_Bcast(&word, 0, stale, 0, comm), MPI_ERR_TYPE, "datatype"));
  EXPECT_TRUE(is_refusal(MPI_Allgather(&word, 0, MPI_INT, &word, 0, stale, comm), MPI_ERR_TYPE, "recvtype"));
  EXPECT_TRUE(is_refusal(MPI_Allreduce(&word, &word, 0, MPI_DOUBLE, MPI_BAND, comm), MPI_ERR_OP, "MPI_BAND"));
  EXPECT_TRUE(
      is_refusal(MPI_Reduce(&word, &word, 0, MPI_INT, MPI_REPLACE, 0, comm), MPI_ERR_OP, "MPI_REPLACE"));
  EXPECT_TRUE(is_refusal(MPI_Allgatherv(&word, 0, MPI_INT, &word, zeros.data(), nullptr, MPI_INT, comm),
                         MPI_ERR_ARG, "displs"));
}

// A null datatype keeps a rank's entry point from skipping the call.
TEST(NoData, RanksMayTakeDifferentWaysThroughIt) {
  const Comm comm = duplicate_world();
  for (int round = 0; round < 60; ++round) {
    const MPI_Datatype type = (round + world_rank()) % 2 == 0 ? MPI_INT : MPI_DATATYPE_NULL;
    const int root = round % world_size();
    MPI_Bcast(nullptr, 0, type, root, comm);
    MPI_Gather(nullptr, 0, type, nullptr, 0, type, root, comm);
    MPI_Scatter(nullptr, 0, type, nullptr, 0, type, root, comm);
    MPI_Allgather(nullptr, 0, type, nullptr, 0, type, comm);
    MPI_Alltoall(nullptr, 0, type, nullptr, 0, type, comm);
    MPI_Allreduce(nullptr, nullptr, 0, type, MPI_BOR, comm);
    EXPECT_EQ(reduce_int(round, MPI_SUM, comm), round * world_size());

    int sum = 0;
    Requests requests(2);
    MPI_Ibcast(nullptr, 0, type, root, comm, &requests[0]);
    MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[1]);
    wait_for(requests);
    EXPECT_EQ(sum, round * world_size());
  }
}

// In Skua's own algorithms on one node, the last rank passes nothing on. It must not take the first
// broadcast's data for that of the second.
TEST(NoData, ARankThatWronglyExpectsNoneIsToldAndGetsNoWrongData) {
  REQUIRE_RANKS(2);
  if (!all_share_memory() || std::getenv("SKUA_COLL") != nullptr) return;
  const Comm comm = world_with_errors_returned();
  for (int round = 0; round < 40; ++round) MPI_Barrier(comm);
  const bool errs = world_rank() == world_size() - 1;
  int first = world_rank() == 0 ? 1 : 0;
  int second = 2 * first;
  EXPECT_EQ(MPI_Bcast(&first, errs ? 0 : 1, MPI_INT, 0, comm), MPI_SUCCESS);
  MPI_Barrier(MPI_COMM_WORLD);
  const int error = MPI_Bcast(&second, 1, MPI_INT, 0, comm);
  EXPECT_TRUE(errs ? is_refusal(error, MPI_ERR_TRUNCATE, "--check") : testing::AssertionResult(second == 2));
  EXPECT_NE(second, 1);
}

}  // namespace
}  // namespace skua::test
