// Threads that call MPI at once. The program runs with --thread-multiple.

#include <atomic>
#include <functional>
#include <thread>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

constexpr int thread_count = 4;

void in_threads(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) threads.emplace_back(work, thread);
}

void in_threads_with_own_communicators(const std::function<void(int, MPI_Comm)>& work) {
  Comm comms[thread_count];
  for (Comm& comm : comms) comm = duplicate_world();
  in_threads([&](int thread) { work(thread, comms[thread]); });
}

void exchange_in_ring(int thread, int tag, MPI_Comm comm) {
  for (int round = 0; round < 60; ++round) {
    const int size = protocol_sizes[round % 5 == 0 ? round / 5 % 4 : 0];
    const int seed = (round * thread_count + thread) * 100;
    const Payload outgoing(random_bytes(size, seed + world_rank()),
                           round % 2 == 0 ? Shape::dense : Shape::strided);
    Payload incoming(size);
    Requests requests = {outgoing.start_send(next_rank(), tag, comm),
                         incoming.start_receive(previous_rank(), tag, comm)};
    wait_for(requests);
    EXPECT_TRUE(incoming.holds(random_bytes(size, seed + previous_rank())));
  }
}

TEST(Threads, LevelAndMainThread) {
  EXPECT_EQ(ask(MPI_Query_thread), MPI_THREAD_MULTIPLE);
  in_threads([](int) { EXPECT_FALSE(ask(MPI_Is_thread_main)); });
}

TEST(Threads, ShareACommunicator) {
  in_threads([](int thread) { exchange_in_ring(thread, thread, MPI_COMM_WORLD); });
}

TEST(Threads, UseSeparateCommunicators) {
  in_threads_with_own_communicators([](int thread, MPI_Comm comm) { exchange_in_ring(thread, 0, comm); });
}

TEST(Threads, UnblockEachOtherWithinARank) {
  in_threads([](int thread) {
    for (int round = 0; round < 100; ++round) {
      if ((thread + round) % 2 == 0) {
        MPI_Ssend(&round, 1, MPI_INT, 0, thread, MPI_COMM_SELF);
      } else {
        EXPECT_EQ(receive_int(0, thread ^ 1, MPI_COMM_SELF), round);
      }
    }
  });
}

TEST(Threads, MatchedProbesGiveEachMessageToOneThread) {
  constexpr int per_thread = 50;
  std::vector<std::atomic<int>> deliveries(thread_count * per_thread);
  const auto size_of = [](int tag) { return tag % 20 == 0 ? 70 * KiB : tag; };
  in_threads([&](int thread) {
    for (int tag = thread * per_thread; tag < (thread + 1) * per_thread; ++tag) {
      const Payload outgoing(random_bytes(size_of(tag), tag));
      MPI_Request send = outgoing.start_send(next_rank(), tag);
      MPI_Message message = MPI_MESSAGE_NULL;
      const int found = ask(MPI_Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message).MPI_TAG;
      const Payload incoming(size_of(found));
      ask(MPI_Mrecv, incoming.data(), incoming.count(), incoming.type(), &message);
      EXPECT_TRUE(incoming.holds(random_bytes(size_of(found), found)));
      ++deliveries.at(found);
      wait_for(send);
    }
  });
  EXPECT_EQ(Ints(deliveries.begin(), deliveries.end()), Ints(deliveries.size(), 1));
}

TEST(Threads, CreateCommunicatorsAtOnce) {
  in_threads_with_own_communicators([](int thread, MPI_Comm parent) {
    const Group group(ask(MPI_Comm_group, parent));
    for (int round = 0; round < 15; ++round) {
      const Comm comm(round % 3 == 0   ? ask(MPI_Comm_dup, parent)
                      : round % 3 == 1 ? ask(MPI_Comm_split, parent, 0, -world_rank())
                                       : ask(MPI_Comm_create_group, MPI_COMM_WORLD, group, thread));
      EXPECT_EQ(reduce_int(thread, MPI_SUM, comm), thread * world_size());
      expect_usable(comm);
    }
  });
}

TEST(Threads, RunCollectivesAtOnce) {
  in_threads_with_own_communicators([](int thread, MPI_Comm comm) {
    for (int round = 0; round < 30; ++round) {
      const int count = round % 10 == 0 ? 40 * KiB : round;
      Ints values(count, thread + round);
      MPI_Request sum = ask(MPI_Iallreduce, MPI_IN_PLACE, values.data(), count, MPI_INT, MPI_SUM, comm);
      int word = world_rank() == round % world_size() ? thread : -1;
      MPI_Bcast(&word, 1, MPI_INT, round % world_size(), comm);
      wait_for(sum);
      EXPECT_EQ(word, thread);
      EXPECT_TRUE(same(values, Ints(count, (thread + round) * world_size())));
    }
  });
}

TEST(Threads, CreateLocalObjectsAtOnce) {
  const Type shared(ask(MPI_Type_vector, 2, 1, 2, MPI_INT));
  in_threads([&](int thread) {
    for (long round = 1; round <= 300; ++round) {
      EXPECT_EQ(ask(MPI_Type_size, committed(ask(MPI_Type_contiguous, round, shared))), round * 8);
      EXPECT_EQ(info_value(make_info("thread", text(thread).c_str()), "thread"), text(thread));
      int key = 0;
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
      MPI_Comm_set_attr(MPI_COMM_WORLD, key, &key);
      int* value = nullptr;
      ask(MPI_Comm_get_attr, MPI_COMM_WORLD, key, static_cast<void*>(&value));
      EXPECT_EQ(value, &key);
      MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
      MPI_Comm_free_keyval(&key);
    }
  });
}

// The waiting thread may be asleep, and no message wakes it.
void wake_waiter(MPI_Request request, void (*complete)(MPI_Request), int expect_cancelled) {
  const std::jthread other([=] {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    complete(request);
  });
  const MPI_Status status = wait_for(request);
  EXPECT_EQ(ask(MPI_Test_cancelled, &status), expect_cancelled);
}

TEST(Threads, CompleteARequestThatAnotherWaitsFor) {
  const auto query = [](void*, MPI_Status* status) { return MPI_Status_set_cancelled(status, 0); };
  const auto release = [](void*) -> int { return MPI_SUCCESS; };
  const auto cancel = [](void*, int) -> int { return MPI_SUCCESS; };
  wake_waiter(
      ask(MPI_Grequest_start, +query, +release, +cancel, nullptr),
      [](MPI_Request request) { MPI_Grequest_complete(request); }, 0);
  wake_waiter(
      ask(MPI_Irecv, nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD),
      [](MPI_Request request) { MPI_Cancel(&request); }, 1);
}

}  // namespace
}  // namespace skua::test
