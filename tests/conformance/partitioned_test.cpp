// Partitioned communication. Each rank sends to the next in a ring.

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

MPI_Request null_request() { return MPI_REQUEST_NULL; }
using Request = Owned<MPI_Request, MPI_Request_free, null_request>;

// A buffer of `bytes` in partitions. With a `block`, its elements have so many bytes and then a gap.
struct End {
  End(int bytes, int partitions, int block = 0)
      : memory(bytes, {static_cast<std::size_t>(block), block == 0 ? 0 : block + 3}),
        partitions(partitions),
        count(bytes / std::max(partitions, 1) / std::max(block, 1)) {
    const Type dense(ask(MPI_Type_contiguous, std::max(block, 1), MPI_BYTE));
    type = committed(ask(MPI_Type_create_resized, dense, 0, block == 0 ? 1 : block + 3));
  }

  void start() { MPI_Start(request.address()); }
  MPI_Status finish() { return wait_for(*request.address()); }

  Memory memory;
  int partitions;
  int count;
  Type type;
  Request request;
};

struct Sender : End {
  Sender(int bytes, int partitions, int block = 0, int tag = 5, MPI_Comm comm = MPI_COMM_WORLD,
         int to = next_rank())
      : End(bytes, partitions, block) {
    request =
        Request(ask(MPI_Psend_init, memory.data(), partitions, count, type, to, tag, comm, MPI_INFO_NULL));
    type = Type();
  }

  void begin(int seed) {
    memory.write(random_bytes(memory.size(), 10 * seed + world_rank()));
    start();
  }
  void ready(int low, int high) const { MPI_Pready_range(low, high, request); }
  void send(int seed) {
    begin(seed);
    ready(0, partitions - 1);
  }
};

struct Receiver : End {
  Receiver(int bytes, int partitions, int block = 0, int tag = 5, MPI_Comm comm = MPI_COMM_WORLD,
           int from = previous_rank())
      : End(bytes, partitions, block) {
    request =
        Request(ask(MPI_Precv_init, memory.data(), partitions, count, type, from, tag, comm, MPI_INFO_NULL));
    type = Type();
  }

  bool has(int partition) const { return ask(MPI_Parrived, request, partition) != 0; }
  void await(int partition) const {
    while (!has(partition)) continue;
  }
  Bytes expected(int seed) const { return random_bytes(memory.size(), 10 * seed + previous_rank()); }
  void expect(int seed, int tag = 5) {
    EXPECT_TRUE(describes(finish(), previous_rank(), tag, static_cast<int>(memory.size())));
    EXPECT_TRUE(memory.holds(expected(seed)));
  }
};

TEST(Partitioned, AnyDivisionsTypesAndOrders) {
  std::mt19937 random(1);
  const auto pick = [&](const Ints& choices) { return choices[random() % choices.size()]; };
  for (int trial = 0; trial < 40; ++trial) {
    const int sent_parts = pick({1, 2, 7, 40});
    const int received_parts = pick({1, 3, 8});
    const int bytes = sent_parts * received_parts * 6 * pick({0, 1, 1, 30, sent_parts < 7 ? 3000 : 100});
    SCOPED_TRACE(text("trial ", trial, ": ", bytes, " bytes from ", sent_parts, " to ", received_parts));
    Sender sender(bytes, sent_parts, pick({0, 0, 2}));
    Receiver receiver(bytes, received_parts, pick({0, 0, 3, bytes / received_parts}));
    for (int round = 0; round < 3; ++round) {
      Ints order = first_integers(sent_parts);
      if (round != 0) std::shuffle(order.begin(), order.end(), random);
      if (round != 1) receiver.start();
      sender.begin(round);
      const int singles = pick({0, sent_parts / 2, sent_parts});
      for (int turn = 0; turn < singles; ++turn) MPI_Pready(order[turn], sender.request);
      MPI_Pready_list(sent_parts - singles, order.data() + singles, sender.request);
      if (round == 1) receiver.start();
      receiver.expect(round);
      sender.finish();
    }
  }
}

TEST(Partitioned, PartitionsArriveOneByOne) {
  constexpr int parts = 20;
  for (const int size : {8, 20 * KiB, 70 * KiB}) {
    Sender sender(2 * parts * size, 2 * parts);
    Receiver receiver(2 * parts * size, parts);
    EXPECT_TRUE(receiver.has(0)) << "an inactive request has nothing outstanding";
    receiver.start();
    sender.begin(1);
    const Bytes expected = receiver.expected(1);
    for (int part = parts - 1; part >= 0; --part) {
      sender.ready(2 * part, 2 * part);
      MPI_Barrier(MPI_COMM_WORLD);
      EXPECT_FALSE(receiver.has(part));
      MPI_Barrier(MPI_COMM_WORLD);
      sender.ready(2 * part + 1, 2 * part + 1);
      receiver.await(part);
      if (part != parts / 2) continue;
      MPI_Barrier(MPI_COMM_WORLD);
      const Bytes got = receiver.memory.read();
      EXPECT_TRUE(std::equal(got.begin() + 2 * part * size, got.end(), expected.begin() + 2 * part * size));
      MPI_Barrier(MPI_COMM_WORLD);
    }
    receiver.expect(1);
    sender.finish();
  }
  EXPECT_TRUE(ask(MPI_Parrived, MPI_REQUEST_NULL, 0));
}

TEST(Partitioned, RoundsOfAnEagerSenderStayApart) {
  Sender sender(64, 4);
  Receiver receiver(64, 2);
  const Ints orders[] = {{0, 1, 2, 3}, {0, 2, 1, 3}, {3, 2, 1, 0}, {1, 0, 3, 2}};
  for (int round = 0; round < 4; ++round) {
    sender.begin(round);
    for (const int partition : orders[round]) MPI_Pready(partition, sender.request);
    sender.finish();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < 4; ++round) {
    receiver.start();
    receiver.expect(round);
  }
}

TEST(Partitioned, ALaterPartitionArrivesFromASenderThatIsPaused) {
  Sender sender(64, 2);
  Receiver receiver(64, 2);
  receiver.start();
  sender.send(0);
  receiver.expect(0);
  sender.finish();

  // More than the limit on unexpected messages.
  Bytes outgoing(16 * KiB);
  Bytes incoming(16 * KiB);
  Requests flood(3500);
  for (MPI_Request& request : flood)
    MPI_Isend(outgoing.data(), 16 * KiB, MPI_BYTE, next_rank(), 1, MPI_COMM_WORLD, &request);
  MPI_Barrier(MPI_COMM_WORLD);

  receiver.start();
  sender.begin(1);
  sender.ready(1, 1);
  receiver.await(1);
  sender.ready(0, 0);
  receiver.expect(1);
  sender.finish();
  for (std::size_t left = flood.size(); left != 0; --left)
    MPI_Recv(incoming.data(), 16 * KiB, MPI_BYTE, previous_rank(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  wait_for(flood);
}

TEST(Partitioned, RequestsMatchInTheOrderOfTheirMaking) {
  constexpr int links = 6;
  std::deque<Sender> senders;
  std::deque<Receiver> receivers;
  for (int link = 0; link < links; ++link) senders.emplace_back(48, 2, 0, link % 2);
  for (int link = 0; link < links; ++link) receivers.emplace_back(48, 3, 0, 1 - link % 2);
  // The first link of each tag is never used.
  for (int link = links - 1; link >= 2; --link) senders[link].send(link);
  send_int(77, next_rank(), 0);
  EXPECT_EQ(receive_int(previous_rank(), MPI_ANY_TAG), 77);
  for (int link = 2; link < links; ++link) receivers[link].start();
  for (int link = 2; link < links; ++link) {
    receivers[link].expect(link ^ 1, 1 - link % 2);
    senders[link].finish();
  }
}

TEST(Partitioned, ThreadsMarkAndAwaitPartitions) {
  if (ask(MPI_Query_thread) != MPI_THREAD_MULTIPLE) GTEST_SKIP() << "needs --thread-multiple";
  constexpr int threads = 4;
  constexpr int parts = 256;
  for (const int size : {4, 5000}) {
    Sender sender(parts * size, parts);
    Receiver receiver(parts * size, threads);
    for (int round = 0; round < 4; ++round) {
      receiver.start();
      sender.begin(round);
      std::vector<std::jthread> team(threads);
      for (int thread = 0; thread < threads; ++thread) {
        team[thread] = std::jthread([&, thread] {
          for (int part = thread; part < parts; part += threads) MPI_Pready(part, sender.request);
          receiver.await(thread);
        });
      }
      team.clear();
      receiver.expect(round);
      sender.finish();
    }
  }
}

TEST(Partitioned, NullProcessAndNoPartitions) {
  Sender to_nobody(8, 2, 0, 0, MPI_COMM_WORLD, MPI_PROC_NULL);
  Receiver from_nobody(8, 2, 0, 0, MPI_COMM_WORLD, MPI_PROC_NULL);
  Sender empty_sender(0, 0);
  Receiver empty_receiver(0, 0);
  for (int round = 0; round < 2; ++round) {
    to_nobody.send(0);
    to_nobody.finish();
    from_nobody.start();
    EXPECT_TRUE(from_nobody.has(1));
    EXPECT_TRUE(describes(from_nobody.finish(), MPI_PROC_NULL, MPI_ANY_TAG, 0));
    empty_sender.start();
    empty_receiver.start();
    empty_receiver.expect(0);
    empty_sender.finish();
  }
}

TEST(Partitioned, CrossesAnIntercommunicator) {
  REQUIRE_RANKS(2);
  const Comm inter = uneven_intercommunicator();
  if (ask(MPI_Comm_rank, inter) != 0) return;
  Sender sender(64, 4, 0, 5, inter, 0);
  Receiver receiver(64, 2, 0, 5, inter, 0);
  receiver.start();
  sender.send(1);
  EXPECT_TRUE(describes(receiver.finish(), 0, 5, 64));
  EXPECT_TRUE(receiver.memory.holds(random_bytes(64, 10 + peer_world_ranks(inter)[0])));
  sender.finish();
}

#ifdef MPI_ABI_VERSION
TEST(Partitioned, LargeCountForms) {
  const Ints sent = {1, 2, 3, world_rank()};
  Ints got(4);
  Requests both = {
      ask(MPI_Psend_init_c, sent.data(), 1, 4, MPI_INT, next_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL),
      ask(MPI_Precv_init_c, got.data(), 2, 2, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL)};
  MPI_Startall(2, both.data());
  MPI_Pready(0, both[0]);
  wait_for(both);
  EXPECT_EQ(got, (Ints{1, 2, 3, previous_rank()}));
  for (MPI_Request& request : both) MPI_Request_free(&request);
}
#endif

TEST(Partitioned, TooSmallABufferIsTruncated) {
  const Comm comm = world_with_errors_returned();
  for (const int size : {10, 100 * KiB}) {
    Sender sender(4 * size, 4, 0, 5, comm);
    Receiver receiver(size + size / 2, 1, 0, 5, comm);
    for (int round = 0; round < 2; ++round) {
      receiver.start();
      sender.begin(round);
      for (const int partition : {3, 0, 1, 2}) MPI_Pready(partition, sender.request);
      EXPECT_TRUE(is_refusal(MPI_Wait(receiver.request.address(), MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE,
                             text(4 * size)));
      EXPECT_TRUE(receiver.memory.holds(receiver.expected(round)));
      sender.finish();
    }
  }
}

TEST(Partitioned, ABadCallMarksNothing) {
  const Comm comm = world_with_errors_returned();
  Sender sender(40, 4, 0, 5, comm);
  Receiver receiver(40, 2, 0, 5, comm);
  int flag = 0;
  MPI_Request made = MPI_REQUEST_NULL;
  EXPECT_TRUE(is_refusal(MPI_Precv_init(&flag, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_INFO_NULL, &made),
                         MPI_ERR_RANK, "source"));
  EXPECT_TRUE(
      is_refusal(MPI_Psend_init(&flag, -4, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &made), MPI_ERR_ARG, "-4"));
  EXPECT_TRUE(is_refusal(MPI_Pready(0, sender.request), MPI_ERR_REQUEST, "started"));
  receiver.start();
  sender.begin(1);
  MPI_Pready(3, sender.request);
  int twice[] = {1, 0, 1};
  EXPECT_TRUE(is_refusal(MPI_Pready(4, sender.request), MPI_ERR_ARG, "partition 4"));
  EXPECT_TRUE(is_refusal(MPI_Pready_range(0, 3, sender.request), MPI_ERR_ARG, "already"));
  EXPECT_TRUE(is_refusal(MPI_Pready_range(2, 0, sender.request), MPI_ERR_ARG, "partition_low"));
  EXPECT_TRUE(is_refusal(MPI_Pready_list(3, twice, sender.request), MPI_ERR_ARG, "twice"));
  EXPECT_TRUE(is_refusal(MPI_Pready(0, receiver.request), MPI_ERR_REQUEST, "MPI_Psend_init"));
  EXPECT_TRUE(is_refusal(MPI_Parrived(sender.request, 0, &flag), MPI_ERR_REQUEST, "MPI_Precv_init"));
  EXPECT_TRUE(is_refusal(MPI_Parrived(receiver.request, 2, &flag), MPI_ERR_ARG, "partition 2"));
  sender.ready(0, 2);
  receiver.expect(1);
  sender.finish();
}

}  // namespace
}  // namespace skua::test
