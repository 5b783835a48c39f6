// Collectives that are in progress together, or beside other work.

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "tests/conformance/harness/trial.hpp"

namespace skua::test {
namespace {

constexpr int counts[] = {1, 9, 700, 20 * KiB};

// A collective of one of several kinds, with its own buffers and expected result.
class Task {
 public:
  explicit Task(int number)
      : kind_(number % 4),
        root_(number % world_size()),
        count_(counts[number / 4 % std::size(counts)] + number),
        source_(words_from(world_rank(), 0, count_)),
        target_(source_.size() * (kind_ == 2 ? world_size() : 1)) {}

  // Calls the nonblocking form or, given an info, the persistent one.
  template <class... MaybeInfo>
  MPI_Request request(MPI_Comm comm, MaybeInfo... info) const {
    const auto call = [&](const auto& forms, auto... arguments) {
      return ask(std::get<1 + sizeof...(info)>(forms.first), arguments..., comm, info...);
    };
    void* const in = source_.data();
    void* const out = target_.data();
    const MPI_Datatype type = MPI_UINT32_T;
    switch (kind_) {
      case 0: return call(FORMS(Allreduce, Iallreduce), in, out, count_, type, MPI_SUM);
      case 1: return call(FORMS(Bcast, Ibcast), world_rank() == root_ ? in : out, count_, type, root_);
      case 2: return call(FORMS(Allgather, Iallgather), in, count_, type, out, count_, type);
      default: return call(FORMS(Reduce, Ireduce), in, out, count_, type, MPI_SUM, root_);
    }
  }

  void check_and_clear() {
    EXPECT_TRUE(target_.holds(expected())) << "kind " << kind_ << ", count " << count_;
    target_.write(Words());
  }

 private:
  Words expected() const {
    const bool is_root = world_rank() == root_;
    if (kind_ == 1) return is_root ? Words() : words_from(root_, 0, count_);
    if (kind_ == 2) {
      return Blocks::even(world_size(), count_).filled([](int rank, int count) {
        return words_from(rank, 0, count);
      });
    }
    if (kind_ == 3 && !is_root) return {};
    return WordOperation(WordOperation::predefined, false).expected(first_integers(world_size()), count_);
  }

  int kind_;
  int root_;
  int count_;
  Memory source_;
  Memory target_;
};

Ints own_order(int count, int seed) {
  Ints order = first_integers(count);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed * 1000 + world_rank()));
  return order;
}

// No rank may leave before the late one has entered. All ranks of a node share one clock.
void check_barrier(MPI_Comm comm, int late_rank, const std::function<void()>& barrier) {
  const Ints peers = peer_world_ranks(comm);
  if (world_rank() == late_rank) std::this_thread::sleep_for(std::chrono::milliseconds(3));
  double entered = MPI_Wtime();
  barrier();
  const double left = MPI_Wtime();
  MPI_Bcast(&entered, 1, MPI_DOUBLE, late_rank, MPI_COMM_WORLD);
  if (std::ranges::count(peers, late_rank) > 0) {
    EXPECT_GE(left, entered);
  }
}

TEST(Barrier, HoldsEveryRankUntilTheLastEnters) {
  std::vector<Comm> comms;
  comms.push_back(duplicate_world());
  if (world_size() > 1) comms.push_back(uneven_intercommunicator());
  for (const MPI_Comm comm : comms) {
    MPI_Request persistent = ask(MPI_Barrier_init, comm, MPI_INFO_NULL);
    for (const int late_rank : {0, world_size() / 2, world_size() - 1}) {
      check_barrier(comm, late_rank, [&] { MPI_Barrier(comm); });
      check_barrier(comm, late_rank, [&] {
        MPI_Request request = ask(MPI_Ibarrier, comm);
        wait_for(request);
      });
      check_barrier(comm, late_rank, [&] {
        MPI_Start(&persistent);
        wait_for(persistent);
      });
    }
    MPI_Request_free(&persistent);
  }
}

TEST(Barrier, IsIncompleteWhileARankIsMissing) {
  REQUIRE_RANKS(2);
  for (int other = 1; world_rank() == 0 && other < world_size(); ++other) receive_int(other, 0);
  MPI_Request barrier = ask(MPI_Ibarrier, MPI_COMM_WORLD);
  if (world_rank() != 0) {
    for (int poll = 0; poll < 20; ++poll) EXPECT_FALSE(is_complete(barrier));
    send_int(0, 0, 0);
  }
  wait_for(barrier);
}

TEST(Outstanding, ManyNonblockingCollectivesCompleteInAnyOrder) {
  constexpr int count = 80;
  std::deque<Task> tasks;
  Requests requests;
  for (int number = 0; number < count; ++number) {
    requests.push_back(tasks.emplace_back(number).request(MPI_COMM_WORLD));
    if (number % 30 == 7) {
      EXPECT_EQ(reduce_int(number, MPI_SUM), number * world_size());
    }
  }
  for (const int number : own_order(count, 0)) {
    wait_for(requests[number]);
    tasks[number].check_and_clear();
  }
}

TEST(Outstanding, BlockingAndNonblockingCollectivesInterleaveDifferentlyOnEachRank) {
  const Comm comm = duplicate_world();
  for (int round = 0; round < 40; ++round) {
    const bool starts_first = world_rank() == round % world_size();
    int sum = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (starts_first) MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    EXPECT_EQ(reduce_int(-1, MPI_SUM, comm), -world_size());
    if (!starts_first) MPI_Iallreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    wait_for(request);
    EXPECT_EQ(sum, round * world_size());
  }
}

TEST(Outstanding, CommunicatorsAreIndependent) {
  // More than get shared memory of their own.
  constexpr int count = 24;
  std::deque<Task> tasks;
  std::vector<Comm> comms;
  for (int number = 0; number < count; ++number) {
    tasks.emplace_back(number);
    comms.push_back(duplicate_world());
  }
  for (int round = 0; round < 3; ++round) {
    Requests requests;
    for (const int number : own_order(count, round)) requests.push_back(tasks[number].request(comms[number]));
    wait_for(requests);
    for (Task& task : tasks) task.check_and_clear();
  }
}

TEST(Outstanding, PersistentCollectivesStartInADifferentOrderOnEachRank) {
  constexpr int count = 24;
  std::deque<Task> tasks;
  Requests requests;
  requests.reserve(count);
  for (int number = 0; number < count; ++number) {
    requests.push_back(tasks.emplace_back(number).request(MPI_COMM_WORLD, MPI_INFO_NULL));
  }
  for (int round = 0; round < 3; ++round) {
    for (const int number : own_order(count, round)) MPI_Start(&requests[number]);
    EXPECT_EQ(reduce_int(1, MPI_SUM), world_size());
    wait_for(requests);
    for (Task& task : tasks) task.check_and_clear();
  }
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

TEST(Outstanding, ACollectiveProgressesWhileARankWaitsForAMessage) {
  REQUIRE_RANKS(2);
  for (int number = 0; number < 16; ++number) {
    Task task(number);
    MPI_Request request = task.request(MPI_COMM_WORLD);
    if (world_rank() == 0) receive_int(1, 0);
    wait_for(request);
    if (world_rank() == 1) send_int(0, 0, 0);
    task.check_and_clear();
  }
}

TEST(Outstanding, MessagesProgressWhileARankWaitsInACollective) {
  REQUIRE_RANKS(2);
  for (const int size : protocol_sizes) {
    Payload payload(world_rank() == 1 ? random_bytes(size, 0) : Bytes(size), Shape::strided);
    MPI_Request receive = world_rank() == 0 ? payload.start_receive(1, 0) : MPI_REQUEST_NULL;
    if (world_rank() == 1) MPI_Ssend(payload.data(), payload.count(), payload.type(), 0, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    wait_for(receive);
    EXPECT_TRUE(payload.holds(world_rank() < 2 ? random_bytes(size, 0) : Bytes(size)));
  }
}

TEST(Outstanding, ARootThatRunsAheadOverwritesNothing) {
  constexpr int rounds = 500;
  if (world_rank() != 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  Ints values = world_rank() == 0 ? first_integers(rounds) : Ints(rounds);
  for (int& value : values) MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  EXPECT_TRUE(same(values, first_integers(rounds)));

  if (world_rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  for (const int value : values) {
    int sum = value * world_size();
    MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    ASSERT_EQ(sum, value * world_size());
  }
}

TEST(Outstanding, CommunicatorDatatypeAndOperationCanBeFreed) {
  for (const int count : counts) {
    for (const bool persistent : {false, true}) {
      const Spread spaced{sizeof(std::uint32_t), WordLayout(WordLayout::spaced).extent()};
      Memory values(count * sizeof(std::uint32_t), spaced);
      values.write(words_from(world_rank(), 0, count));
      Words expected;
      MPI_Request request = MPI_REQUEST_NULL;
      {
        const Comm comm = duplicate_world();
        const WordLayout layout(WordLayout::spaced);
        const WordOperation operation(WordOperation::ordered, false);
        expected = operation.expected(first_integers(world_size()), count);
        request = persistent ? ask(MPI_Allreduce_init, MPI_IN_PLACE, values.data(), count, layout.type(),
                                   operation.op(), comm, MPI_INFO_NULL)
                             : ask(MPI_Iallreduce, MPI_IN_PLACE, values.data(), count, layout.type(),
                                   operation.op(), comm);
      }
      // New objects would take the place of any that were released too early.
      const WordLayout other_layout(WordLayout::backwards);
      const WordOperation other_operation(WordOperation::commutative, false);
      expect_usable(reversed_world());
      if (persistent) MPI_Start(&request);
      wait_for(request);
      if (persistent) MPI_Request_free(&request);
      EXPECT_TRUE(values.holds(expected));
    }
  }
}

}  // namespace
}  // namespace skua::test
