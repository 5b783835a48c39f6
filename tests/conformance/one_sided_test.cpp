// One-sided operations and their synchronization, on every kind of window.

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "tests/conformance/harness/window.hpp"

namespace skua::test {
namespace {

const MPI_Datatype word = MPI_UINT32_T;

using OneSided = ForEachWindowKind;
INSTANTIATE_TEST_SUITE_P(, OneSided, all_window_kinds(), window_kind_name);

enum class Sync { fence, post_start, lock, lock_all, kinds };

// An epoch in which every rank may access `target`.
void in_epoch(Sync sync, MPI_Win win, int target, const std::function<void()>& operations) {
  const Group all(ask(MPI_Win_get_group, win));
  if (sync == Sync::fence) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
  if (sync == Sync::post_start) MPI_Win_post(all, 0, win), MPI_Win_start(all, 0, win);
  if (sync == Sync::lock) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
  if (sync == Sync::lock_all) MPI_Win_lock_all(0, win);
  operations();
  if (sync == Sync::fence) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  if (sync == Sync::post_start) MPI_Win_complete(win), MPI_Win_wait(win);
  if (sync == Sync::lock) MPI_Win_unlock(target, win);
  if (sync == Sync::lock_all) MPI_Win_unlock_all(win);
}

std::uint32_t fetch_and_op(const TestWindow& window, int rank, int index, std::uint32_t operand, MPI_Op op) {
  std::uint32_t found = 0;
  MPI_Fetch_and_op(&operand, &found, word, rank, window.at(rank, index), op, window);
  MPI_Win_flush(rank, window);
  return found;
}

// The model

// A random datatype for `words` words within three times as many, and the places that it should give them.
struct Arrangement {
  Arrangement(int words, std::mt19937& random) : count(words), places(first_integers(words)) {
    const int block = words % 3 == 0 ? 3 : 1;
    switch (random() % 4) {
      case 0: return;
      case 1:
        derived = committed(ask(MPI_Type_vector, words / block, block, 2 * block, word));
        for (int& place : places) place += place / block * block;
        break;
      case 2:
        derived = committed(ask(MPI_Type_create_resized, word, 0, -8));
        first = 2 * words;
        for (int& place : places) place = first - 2 * place;
        return;
      default:
        for (int& place : places) place = 3 * place + static_cast<int>(random() % 3);
        std::swap(places.front(), places.back());
        derived = committed(ask(MPI_Type_create_indexed_block, words, 1, places.data(), word));
    }
    count = 1;
  }

  MPI_Datatype type() const { return derived == MPI_DATATYPE_NULL ? word : derived.get(); }

  Type derived;
  int count;
  int first = 0;
  Ints places;
};

// An origin or result buffer, and what it should hold.
struct Local : Arrangement {
  Local(int words, std::mt19937& random)
      : Arrangement(words, random),
        expected(random_words(3 * words, static_cast<int>(random()))),
        memory(expected) {}

  void* address() const { return memory.data() + first * sizeof(std::uint32_t); }

  Words expected;
  Memory memory;
};

struct Arithmetic {
  MPI_Op op;
  std::uint32_t (*apply)(std::uint32_t origin, std::uint32_t target);
};
const Arithmetic arithmetics[] = {{MPI_REPLACE, [](auto a, auto) { return a; }},
                                  {MPI_SUM, [](auto a, auto b) { return a + b; }},
                                  {MPI_PROD, [](auto a, auto b) { return a * b; }},
                                  {MPI_MIN, [](auto a, auto b) { return std::min(a, b); }},
                                  {MPI_MAX, [](auto a, auto b) { return std::max(a, b); }},
                                  {MPI_BAND, [](auto a, auto b) { return a & b; }},
                                  {MPI_BOR, [](auto a, auto b) { return a | b; }},
                                  {MPI_BXOR, [](auto a, auto b) { return a ^ b; }},
                                  {MPI_LAND, [](auto a, auto b) -> std::uint32_t { return a && b; }},
                                  {MPI_LOR, [](auto a, auto b) -> std::uint32_t { return a || b; }},
                                  {MPI_LXOR, [](auto a, auto b) -> std::uint32_t { return !a != !b; }},
                                  {MPI_NO_OP, [](auto, auto b) { return b; }}};
constexpr int no_op = std::size(arithmetics) - 1;

enum class Call { put, get, accumulate, get_accumulate };

// One call in its int or _c form, with or without a request. It does to `model` what the call should.
struct RandomOperation {
  RandomOperation(Call call, int words, std::mt19937& random)
      : call(call),
        arithmetic(
            arithmetics[call == Call::put   ? 0
                        : call == Call::get ? no_op
                                            : random() % (call == Call::accumulate ? no_op : no_op + 1)]),
        origin(words, random),
        result(words, random),
        target(words, random) {}

  void simulate(std::uint32_t* model) {
    for (std::size_t index = 0; index < target.places.size(); ++index) {
      std::uint32_t& held = model[target.places[index]];
      if (call == Call::get || call == Call::get_accumulate) result.expected[result.places[index]] = held;
      held = arithmetic.apply(origin.expected[origin.places[index]], held);
    }
  }

  void issue(const TestWindow& window, int rank, int start, bool large, bool with_request) {
    const auto make = [&](auto plain, auto plain_c, auto requested, auto requested_c, auto... arguments) {
      if (!with_request) return large ? plain_c(arguments...) : plain(arguments...);
      return large ? requested_c(arguments..., &request) : requested(arguments..., &request);
    };
    const MPI_Aint at = window.at(rank, start + target.first);
    const MPI_Win win = window;
    if (call == Call::put) {
      make(MPI_Put, MPI_Put_c, MPI_Rput, MPI_Rput_c, origin.address(), origin.count, origin.type(), rank, at,
           target.count, target.type(), win);
    } else if (call == Call::get) {
      make(MPI_Get, MPI_Get_c, MPI_Rget, MPI_Rget_c, result.address(), result.count, result.type(), rank, at,
           target.count, target.type(), win);
    } else if (call == Call::accumulate) {
      make(MPI_Accumulate, MPI_Accumulate_c, MPI_Raccumulate, MPI_Raccumulate_c, origin.address(),
           origin.count, origin.type(), rank, at, target.count, target.type(), arithmetic.op, win);
    } else {
      make(MPI_Get_accumulate, MPI_Get_accumulate_c, MPI_Rget_accumulate, MPI_Rget_accumulate_c,
           origin.address(), origin.count, origin.type(), result.address(), result.count, result.type(), rank,
           at, target.count, target.type(), arithmetic.op, win);
    }
    // A datatype may be freed while it is in use.
    origin.derived = Type();
    result.derived = Type();
    target.derived = Type();
  }

  void check() const {
    EXPECT_TRUE(origin.memory.holds(origin.expected));
    EXPECT_TRUE(result.memory.holds(result.expected));
  }

  Call call;
  const Arithmetic& arithmetic;
  Local origin;
  Local result;
  Arrangement target;
  MPI_Request request = MPI_REQUEST_NULL;
};

// Each origin has a slice of every rank's window to itself, and keeps a model of those slices.
TEST_P(OneSided, RandomOperationsEqualAModel) {
  constexpr int most_words = 17'000;
  constexpr int slice = 3 * most_words;
  TestWindow window(GetParam(), slice * world_size());
  Words model = random_words(slice * world_size(), world_rank());
  const auto exchanged = [&] {
    Words own(model.size());
    MPI_Alltoall(model.data(), slice, word, own.data(), slice, word, MPI_COMM_WORLD);
    return own;
  };
  window.reset(exchanged());

  std::mt19937 random(world_rank() * 10 + static_cast<int>(GetParam()));
  for (int round = 0; round < 48; ++round) {
    SCOPED_TRACE(text("round ", round));
    const auto sync = static_cast<Sync>(round % static_cast<int>(Sync::kinds));
    const int rank = static_cast<int>(random() % world_size());
    const auto first_call = static_cast<Call>(round / 4 % 4);
    std::vector<std::unique_ptr<RandomOperation>> operations;
    in_epoch(sync, window, rank, [&] {
      // Accumulates may overlap, and take effect in order.
      for (int step = 0; step < (first_call < Call::accumulate ? 1 : 3); ++step) {
        const int limit = random() % 8 == 0 ? most_words : random() % 2 == 0 ? 900 : 3;
        const int words = limit - static_cast<int>(random() % std::min(limit, 500));
        const Call call = step == 0           ? first_call
                          : random() % 2 == 0 ? Call::accumulate
                                              : Call::get_accumulate;
        RandomOperation& operation =
            *operations.emplace_back(std::make_unique<RandomOperation>(call, words, random));
        operation.simulate(&model[rank * slice]);
        operation.issue(window, rank, world_rank() * slice, round / 16 == 1, sync == Sync::lock_all);
      }
      for (const auto& operation : operations) {
        if (operation->request == MPI_REQUEST_NULL) continue;
        wait_for(operation->request);
        operation->check();
      }
    });
    for (const auto& operation : operations) operation->check();
    MPI_Barrier(MPI_COMM_WORLD);
    if (round % 16 == 15) {
      EXPECT_TRUE(same(window.settled(), exchanged()));
    }
  }
}

TEST_P(OneSided, ManyShortOperationsShareAFlush) {
  constexpr int words = 12'000;
  const TestWindow window(GetParam(), words);
  const Words sent = random_words(words, world_rank());
  const int rank = next_rank();
  // Mostly each begins where the last has ended.
  const auto for_each_part = [](auto visit) {
    for (int start = 0; start < words; start += 60) {
      for (const auto& [first, count] : {std::pair(0, 1), {1, 2}, {3, 17}, {40, 20}, {20, 20}})
        visit(start + first, count);
    }
  };
  Words before(words);
  Words after(words);
  MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
  for_each_part([&](int first, int count) {
    MPI_Put(&sent[first], count, word, rank, window.at(rank, first), count, word, window);
  });
  MPI_Win_flush(rank, window);
  for_each_part([&](int first, int count) {
    MPI_Get(&before[first], count, word, rank, window.at(rank, first), count, word, window);
  });
  MPI_Win_flush_local(rank, window);
  EXPECT_TRUE(same(before, sent));
  for_each_part([&](int first, int count) {
    MPI_Get_accumulate(&sent[first], count, word, &after[first], count, word, rank, window.at(rank, first),
                       count, word, MPI_BXOR, window);
  });
  MPI_Win_unlock(rank, window);
  EXPECT_TRUE(same(after, sent));
  EXPECT_TRUE(same(window.settled(), Words(words)));
}

// Together they outgrow any cache, so they take the paths for cached and for cold memory. The target
// alternates between waiting in MPI, where it helps, and staying out, where help is withdrawn midway.
TEST_P(OneSided, LongOperationsSurviveATargetThatComesAndGoes) {
  REQUIRE_RANKS(2);
  const bool is_huge = world_size() == 2 && std::getenv("SKUA_SHM_PREFER_RING") != nullptr &&
                       (GetParam() == WindowKind::created || GetParam() == WindowKind::allocated);
  const int words = is_huge ? 9'000'000 : 400'000;
  const TestWindow window(GetParam(), words);
  Words sent = random_words(words, 7);
  if (world_rank() == 0) {
    std::mt19937 random(1);
    const auto in_parts = [&](auto operate) {
      for (int first = 0, count = 0; first < words; first += count) {
        count = std::min<int>(words - first, 1 + random() % (random() % 4 == 0 ? 300'000 : 6000));
        operate(first, count, window.at(1, first));
      }
      MPI_Win_flush(1, window);
    };
    Words got(words);
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
    for (int pass = 0; pass < 2; ++pass) {
      std::ranges::reverse(sent);
      in_parts([&](int first, int count, MPI_Aint at) {
        MPI_Put(&sent[first], count, word, 1, at, count, word, window);
      });
      in_parts([&](int first, int count, MPI_Aint at) {
        MPI_Get(&got[first], count, word, 1, at, count, word, window);
      });
      EXPECT_TRUE(same(got, sent));
    }
    std::ranges::fill(got, 0);
    in_parts([&](int first, int count, MPI_Aint at) {
      MPI_Get_accumulate(&sent[first], count, word, &got[first], count, word, 1, at, count, word, MPI_BXOR,
                         window);
    });
    MPI_Win_unlock(1, window);
    EXPECT_TRUE(same(got, sent));
    send_int(0, 1, 0);
  } else if (world_rank() == 1) {
    for (int polls = 1, done = 0; done == 0; ++polls) {
      MPI_Iprobe(0, 0, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
      if (polls % 200 == 0) std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
    receive_int(0, 0);
  }
  EXPECT_TRUE(same(window.settled(), Words(words)));
}

// The standard does not promise this, but programs count on it.
TEST_P(OneSided, AShortOriginBufferMayBeReusedAtOnce) {
  constexpr std::uint32_t count = 5000;
  const TestWindow window(GetParam(), 1);
  in_epoch(Sync::fence, window, 0, [&] {
    for (std::uint32_t term = 1; term <= count; ++term) {
      MPI_Accumulate(&term, 1, word, next_rank(), window.at(next_rank()), 1, word, MPI_SUM, window);
    }
  });
  EXPECT_EQ(window.contents(), Words{count * (count + 1) / 2});
}

// Atomicity

TEST_P(OneSided, ShortLongAndStridedAccumulatesAreAtomicTogether) {
  constexpr int words = 20'000;
  constexpr int rounds = 20;
  const TestWindow window(GetParam(), words);
  const Memory ones(Words(words, 1));
  const Type evens = committed(ask(MPI_Type_vector, 50, 1, 2, word));
  MPI_Win_lock_all(0, window);
  for (int round = 0; round < rounds; ++round) {
    MPI_Accumulate(ones.data(), words, word, 0, window.at(0), words, word, MPI_SUM, window);
    MPI_Accumulate(ones.data(), 50, word, 0, window.at(0), 1, evens, MPI_SUM, window);
    fetch_and_op(window, 0, 0, 1, MPI_SUM);
  }
  MPI_Win_unlock_all(window);
  const std::uint32_t each = world_rank() == 0 ? rounds * world_size() : 0;
  Words expected(words, each);
  for (int index = 0; index < 100; index += 2) expected[index] += each;
  expected[0] += each;
  EXPECT_TRUE(same(window.settled(), expected));
}

TEST_P(OneSided, ThreadsAndRanksDrawEachTicketOnce) {
  constexpr int draws = 100;
  const int threads = ask(MPI_Query_thread) == MPI_THREAD_MULTIPLE ? 3 : 1;
  const TestWindow window(GetParam(), 1);
  Words drawn(threads * draws);
  const auto draw = [&](int thread) {
    for (int turn = 0; turn < draws; ++turn)
      drawn[thread * draws + turn] = fetch_and_op(window, 0, 0, 1, MPI_SUM);
  };
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) others.emplace_back(draw, thread);
    draw(0);
  }
  MPI_Win_unlock(0, window);
  Words all(drawn.size() * world_size());
  MPI_Allgather(drawn.data(), threads * draws, word, all.data(), threads * draws, word, MPI_COMM_WORLD);
  std::sort(all.begin(), all.end());
  Words expected(all.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(same(all, expected));
}

TEST_P(OneSided, CompareAndSwapElectsOneRankAtEveryWidth) {
  TestWindow window(GetParam(), 2);
  for (const MPI_Datatype type : {MPI_BYTE, MPI_SHORT, MPI_INT, MPI_INT64_T}) {
    const std::size_t width = ask(MPI_Type_size, type);
    window.reset(Words(2));
    const Memory own(Bytes(width, world_rank() + 1));
    const Memory compare_and_result{Bytes(width)};
    in_epoch(Sync::lock_all, window, 0, [&] {
      MPI_Compare_and_swap(own.data(), compare_and_result.data(), compare_and_result.data(), type, 0,
                           window.at(0), window);
    });
    const bool won = compare_and_result.read() == Bytes(width);
    EXPECT_EQ(reduce_int(won, MPI_SUM), 1);
    const int winner = reduce_int(won ? world_rank() + 1 : 0, MPI_MAX);
    EXPECT_TRUE(won || compare_and_result.read() == Bytes(width, winner));
    Words expected(2);
    if (world_rank() == 0) std::memset(expected.data(), winner, width);
    EXPECT_EQ(window.settled(), expected);
  }
}

TEST_P(OneSided, PairsAreUpdatedWhole) {
  struct Pair {
    double value;
    int rank;
  };
  constexpr int pairs = 6000;
  const TestWindow window(GetParam(), pairs * sizeof(Pair) / 4);
  std::vector<Pair> own(pairs);
  for (int index = 0; index < pairs; ++index)
    own[index] = {index % world_size() == world_rank() ? 2.0 : 1, world_rank()};
  in_epoch(Sync::lock_all, window, 0, [&] {
    MPI_Accumulate(own.data(), pairs, MPI_DOUBLE_INT, 0, window.at(0), pairs, MPI_DOUBLE_INT, MPI_MAXLOC,
                   window);
  });
  in_epoch(Sync::fence, window, 0, [&] {
    MPI_Get_accumulate(nullptr, -1, MPI_DATATYPE_NULL, own.data(), pairs, MPI_DOUBLE_INT, 0, window.at(0),
                       pairs, MPI_DOUBLE_INT, MPI_NO_OP, window);
  });
  int wrong = 0;
  for (int index = 0; index < pairs; ++index)
    wrong += own[index].value != 2 || own[index].rank != index % world_size();
  EXPECT_EQ(wrong, 0);
}

// Synchronization

TEST_P(OneSided, ExclusiveLocksKeepOutAllOthers) {
  constexpr int rounds = 40;
  const TestWindow window(GetParam(), 2);
  const int last = world_size() - 1;
  for (int round = 0; round < rounds; ++round) {
    Words counts(2);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, window);
    MPI_Get(counts.data(), 2, word, last, window.at(last), 2, word, window);
    MPI_Win_flush_local(last, window);
    for (int index = 0; index < 2; ++index) {
      MPI_Put(&++counts[index], 1, word, last, window.at(last, index), 1, word, window);
      MPI_Win_flush_all(window);
      std::this_thread::yield();
    }
    MPI_Win_unlock(last, window);

    in_epoch(Sync::lock_all, window, last, [&] {
      MPI_Get(counts.data(), 2, word, last, window.at(last), 2, word, window);
      MPI_Win_flush_local_all(window);
      EXPECT_EQ(counts[0], counts[1]);
    });
  }
  EXPECT_EQ(window.settled(), Words(2, world_rank() == last ? rounds * world_size() : 0));
}

TEST_P(OneSided, FencesOrderAChainOfPuts) {
  const TestWindow window(GetParam(), 2);
  for (std::uint32_t round = 1; round <= 50; ++round) {
    MPI_Win_fence(0, window);
    MPI_Put(&round, 1, word, next_rank(), window.at(next_rank()), 1, word, window);
    MPI_Win_fence(0, window);
    EXPECT_EQ(window.contents()[0], round);
  }
}

TEST_P(OneSided, AFenceEndsOnlyOnceThirdRanksCanSeeWhatWasPut) {
  const TestWindow window(GetParam(), world_size());
  for (std::uint32_t round = 1; round <= 30; ++round) {
    MPI_Win_fence(0, window);
    for (int rank = 0; rank < world_size(); ++rank) {
      MPI_Put(&round, 1, word, rank, window.at(rank, world_rank()), 1, word, window);
    }
    MPI_Win_fence(0, window);
    Words seen(world_size());
    MPI_Get(seen.data(), world_size(), word, next_rank(), window.at(next_rank()), world_size(), word, window);
    MPI_Win_fence(0, window);
    EXPECT_EQ(seen, Words(world_size(), round));
  }
}

TEST_P(OneSided, StartMayPrecedePostAndTestSeesTheEnd) {
  const TestWindow window(GetParam(), 1);
  for (std::uint32_t round = 1; round <= 20; ++round) {
    MPI_Win_start(group_of({next_rank()}), 0, window);
    MPI_Win_post(group_of({previous_rank()}), 0, window);
    EXPECT_FALSE(ask(MPI_Win_test, window));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Put(&round, 1, word, next_rank(), window.at(next_rank()), 1, word, window);
    MPI_Win_complete(window);
    while (!ask(MPI_Win_test, window)) continue;
    EXPECT_EQ(window.contents()[0], round);
  }
}

TEST_P(OneSided, ATargetThatWaitsForAMessageLetsItsOriginComplete) {
  REQUIRE_RANKS(2);
  constexpr int words = 600'000;
  const TestWindow window(GetParam(), words);
  const Words sent = random_words(words, 1);
  if (world_rank() == 0) {
    MPI_Win_start(group_of({1}), 0, window);
    MPI_Accumulate(sent.data(), words, word, 1, window.at(1), words, word, MPI_SUM, window);
    MPI_Win_complete(window);
    send_int(0, 1, 0);
  } else if (world_rank() == 1) {
    MPI_Win_post(group_of({0}), 0, window);
    receive_int(0, 0);
    MPI_Win_wait(window);
    EXPECT_TRUE(same(window.contents(), sent));
  }
}

TEST_P(OneSided, ALoopOfSyncsSeesAPutAndKeepsMessagesMoving) {
  REQUIRE_RANKS(2);
  const TestWindow window(GetParam(), 1);
  int message = 0;
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  if (world_rank() == 0) {
    MPI_Ssend(&message, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    fetch_and_op(window, 1, 0, 7, MPI_REPLACE);
  } else if (world_rank() == 1) {
    MPI_Request request = ask(MPI_Irecv, &message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    while (window.contents()[0] != 7) MPI_Win_sync(window);
    wait_for(request);
  }
  MPI_Win_unlock_all(window);
  EXPECT_EQ(window.settled()[0], world_rank() == 1 ? 7U : 0U);
}

// The target leaves its loop only once the origin has finished all its epochs.
TEST_P(OneSided, PassiveOperationsCompleteWhileTheTargetStaysOutOfMpi) {
  REQUIRE_RANKS(2);
  const bool is_private = GetParam() == WindowKind::created || GetParam() == WindowKind::dynamic;
  const bool private_needs_target =
      std::getenv("SKUA_SHM_CROSS_MEMORY") != nullptr || std::getenv("SKUA_TEST_MEMORY") != nullptr;
  if (std::getenv("SKUA_RMA_SHARED_MEMORY") != nullptr || !all_share_memory() ||
      (is_private && private_needs_target)) {
    GTEST_SKIP() << "these operations go as messages";
  }
  constexpr int words = 40'000;
  const TestWindow window(GetParam(), 2 * words);
  const TestWindow flags(WindowKind::shared, 1);
  // Rank 1's word follows rank 0's.
  const auto flag_of = [&](int rank) {
    return std::atomic_ref(static_cast<std::uint32_t*>(flags.base())[rank - world_rank()]);
  };
  const auto await = [&](int rank) {
    while (flag_of(rank) == 0) std::this_thread::yield();
  };
  if (world_rank() == 1) {
    flag_of(1) = 1;
    await(0);
    EXPECT_EQ(window.contents()[2], 6U);
  } else if (world_rank() == 0) {
    await(1);
    const Type evens = committed(ask(MPI_Type_vector, words, 1, 2, word));
    Words data(words, 3);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Put(data.data(), words, word, 1, window.at(1), 1, evens, window);
    MPI_Win_flush(1, window);
    MPI_Accumulate(data.data(), words, word, 1, window.at(1), 1, evens, MPI_SUM, window);
    MPI_Win_unlock(1, window);
    MPI_Win_lock_all(0, window);
    EXPECT_EQ(fetch_and_op(window, 1, 0, 0, MPI_NO_OP), 6U);
    MPI_Get(data.data(), words, word, 1, window.at(1), 1, evens, window);
    MPI_Win_unlock_all(window);
    EXPECT_TRUE(same(data, Words(words, 6)));
    flag_of(0) = 1;
  }
}

}  // namespace
}  // namespace skua::test
