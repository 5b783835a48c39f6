// Which receive gets which message: order, wildcards, probes and cancellation.

#include <algorithm>
#include <deque>
#include <functional>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

bool probe_finds(int source, int tag, MPI_Comm comm = MPI_COMM_WORLD) {
  int found = 0;
  MPI_Iprobe(source, tag, comm, &found, MPI_STATUS_IGNORE);
  return found != 0;
}

bool cancel(MPI_Request& request, int times = 1) {
  for (int time = 0; time < times; ++time) MPI_Cancel(&request);
  const MPI_Status status = wait_for(request);
  return ask(MPI_Test_cancelled, &status) != 0;
}

TEST(Order, SmallMessagesDoNotOvertakeLargeOnes) {
  const Ints sizes = {300 * KiB, 8, 50 * KiB, 0, 3000, 100 * KiB, 41, 8};
  std::deque<Payload> outgoing;
  Requests sends;
  for (const int size : sizes) {
    sends.push_back(outgoing.emplace_back(random_bytes(size, size)).start_send(next_rank(), 2));
  }
  for (const int size : sizes) {
    Payload incoming(300 * KiB);
    MPI_Request receive = incoming.start_receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
    EXPECT_TRUE(describes(wait_for(receive), previous_rank(), 2, size));
    EXPECT_TRUE(incoming.holds(random_bytes(size, size)));
  }
  wait_for(sends);
}

TEST(Order, TheEarliestPostedReceiveWinsWhateverItsWildcards) {
  const std::pair<int, int> patterns[] = {{previous_rank(), 4},
                                          {previous_rank(), MPI_ANY_TAG},
                                          {MPI_ANY_SOURCE, 4},
                                          {MPI_ANY_SOURCE, MPI_ANY_TAG}};
  // Deep queues may be searched in another way than short ones.
  for (const int depth : {4, 8, 600}) {
    const Words choices = random_words(depth, depth);
    Ints received(depth, -1);
    Requests receives;
    for (int i = 0; i < depth; ++i) {
      const auto [source, tag] = patterns[choices[i] % 4];
      receives.push_back(ask(MPI_Irecv, &received[i], 1, MPI_INT, source, tag, MPI_COMM_WORLD));
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < depth; ++i) send_int(i, next_rank(), 4);
    wait_for(receives);
    EXPECT_EQ(received, first_integers(depth));
  }
}

TEST(Order, AnySourceKeepsEachSendersOrder) {
  const Ints values = first_integers(300);
  Requests sends;
  for (const int& value : values)
    sends.push_back(ask(MPI_Isend, &value, 1, MPI_INT, 0, value % 5, MPI_COMM_WORLD));
  Ints next_value(world_size());
  for (std::size_t i = 0; world_rank() == 0 && i < values.size() * world_size(); ++i) {
    MPI_Status status;
    const int value = receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    ASSERT_EQ(value, next_value.at(status.MPI_SOURCE)++);
    ASSERT_EQ(status.MPI_TAG, value % 5);
  }
  wait_for(sends);
}

// A library may carry a one-way stream and an exchange in different ways.
TEST(Order, StreamsAndExchangesInTurn) {
  REQUIRE_RANKS(2);
  const int rank = world_rank();
  for (int phase = 0; phase < 4 && rank < 2; ++phase) {
    for (int value = 0; value < 10'000; ++value) {
      const bool is_answered = phase % 2 == 1;
      if (rank == 0) send_int(value, 1, phase);
      if (rank == 1 || is_answered) {
        ASSERT_EQ(receive_int(1 - rank, phase), value);
      }
      if (rank == 1 && is_answered) send_int(value, 0, phase);
    }
  }
}

TEST(Order, CommunicatorsAndCollectivesDoNotMix) {
  const Comm first = duplicate_world();
  const Comm second = duplicate_world();
  int received = -1;
  MPI_Request wildcard = ask(MPI_Irecv, &received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, first);
  expect_usable(second);
  EXPECT_EQ(reduce_int(1, MPI_SUM, first), world_size());
  expect_usable(Comm(ask(MPI_Comm_dup, first)));
  EXPECT_FALSE(is_complete(wildcard));
  MPI_Barrier(first);
  send_int(7, next_rank(), 0, first);
  wait_for(wildcard);
  EXPECT_EQ(received, 7);
}

TEST(Order, LargestTag) {
  int* upper_bound = nullptr;
  ASSERT_TRUE(ask(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&upper_bound)));
  int value = 0;
  const MPI_Status status = ask(MPI_Sendrecv_replace, &value, 1, MPI_INT, next_rank(), *upper_bound,
                                previous_rank(), MPI_ANY_TAG, MPI_COMM_WORLD);
  EXPECT_EQ(status.MPI_TAG, *upper_bound);
}

// A message of the random test. Its number seeds its contents.
struct Letter {
  int number;
  int tag;
  int size;
};

std::vector<Letter> letters_from(int sender, int round, int count) {
  const int sizes[] = {4, 4, 4, 8, 24, 40, 41, 49, 300, 3000, 20 * KiB, 70 * KiB};
  const Words choices = random_words(count, round * 1000 + sender);
  std::vector<Letter> letters(count);
  for (int i = 0; i < count; ++i) {
    letters[i] = {sender * count + i, static_cast<int>(choices[i] % 7),
                  sizes[choices[i] / 7 % std::size(sizes)]};
  }
  return letters;
}

// The messages that a rank has yet to receive. MPI lets any sender go first, but fixes each one's order.
class Mailbox {
 public:
  Mailbox(int round, int count) {
    for (int sender = 0; sender < world_size(); ++sender)
      waiting_.push_back(letters_from(sender, round, count));
  }

  // A source and tag that some waiting message matches.
  std::pair<int, int> pattern(std::uint32_t choice) const {
    int sender = choice % waiting_.size();
    while (waiting_[sender].empty()) sender = (sender + 1) % waiting_.size();
    const int tag = waiting_[sender][choice / 64 % waiting_[sender].size()].tag;
    return {choice >> 30 == 0 ? MPI_ANY_SOURCE : sender, (choice >> 28 & 3) == 0 ? MPI_ANY_TAG : tag};
  }

  Letter take(int sender, int tag) {
    std::vector<Letter>& letters = waiting_.at(sender);
    const auto first = std::ranges::find_if(
        letters, [&](const Letter& letter) { return tag == MPI_ANY_TAG || letter.tag == tag; });
    if (first == letters.end()) return {-1, -1, 0};
    const Letter letter = *first;
    letters.erase(first);
    return letter;
  }

 private:
  std::vector<std::vector<Letter>> waiting_;
};

struct Delivery {
  Letter letter;
  int sender;
  Bytes room;
  MPI_Request request;
};

Delivery start_delivery(Mailbox& mailbox, std::uint32_t choice) {
  const auto [source, tag] = mailbox.pattern(choice);
  Delivery delivery{.sender = source};
  MPI_Message message = MPI_MESSAGE_NULL;
  if (source == MPI_ANY_SOURCE || choice % 11 == 0) {
    delivery.sender = ask(MPI_Mprobe, source, tag, MPI_COMM_WORLD, &message).MPI_SOURCE;
  }
  delivery.letter = mailbox.take(delivery.sender, tag);
  const int size = delivery.letter.size;
  delivery.room.resize(size);
  delivery.request = message != MPI_MESSAGE_NULL
                         ? ask(MPI_Imrecv, delivery.room.data(), size, MPI_BYTE, &message)
                         : ask(MPI_Irecv, delivery.room.data(), size, MPI_BYTE, source, tag, MPI_COMM_WORLD);
  return delivery;
}

TEST(Order, RandomTrafficAgreesWithAModel) {
  int round = 0;
  for (const int count : {3, 10, 10, 40, 150}) {
    SCOPED_TRACE(text("round ", ++round));
    std::deque<Bytes> contents;
    Requests sends;
    for (const Letter& letter : letters_from(world_rank(), round, count)) {
      const Bytes& bytes = contents.emplace_back(random_bytes(letter.size, letter.number));
      for (int peer = 0; peer < world_size(); ++peer) {
        sends.push_back(ask(letter.number % 9 == 0 ? MPI_Issend : MPI_Isend, bytes.data(), letter.size,
                            MPI_BYTE, peer, letter.tag, MPI_COMM_WORLD));
      }
    }
    Mailbox mailbox(round, count);
    std::deque<Delivery> deliveries;
    for (const std::uint32_t choice : random_words(count * world_size(), round * 100 + world_rank())) {
      deliveries.push_back(start_delivery(mailbox, choice));
    }
    for (auto& [letter, sender, room, request] : deliveries) {
      ASSERT_TRUE(describes(wait_for(request), sender, letter.tag, letter.size));
      ASSERT_TRUE(same(room, random_bytes(letter.size, letter.number)));
    }
    wait_for(sends);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// Many receives wait at once, each of one sender, so the order of posting alone says which message each gets.
TEST(Order, RandomReceivesThatArePostedTogether) {
  for (int round = 0; round < 40; ++round) {
    SCOPED_TRACE(text("round ", round));
    const int count = 2 + round * 2;
    const auto tag_of = [tags = random_words(count, round)](int value) {
      return static_cast<int>(tags[value] % 6);
    };
    const Ints values = first_integers(count);
    Requests requests;
    for (const int& value : values)
      requests.push_back(ask(MPI_Isend, &value, 1, MPI_INT, next_rank(), tag_of(value), MPI_COMM_WORLD));

    Ints waiting = values;
    Ints expected;
    Ints received(count, -1);
    for (const std::uint32_t choice : random_words(count, 100 * round + world_rank())) {
      const int tag = choice % 4 == 0 ? MPI_ANY_TAG : tag_of(waiting[choice / 4 % waiting.size()]);
      const int source = choice >> 31 == 0 ? MPI_ANY_SOURCE : previous_rank();
      if (choice >> 20 & 1) probe_finds(source, static_cast<int>(choice / 64 % 6));
      requests.push_back(ask(MPI_Irecv, &received[expected.size()], 1, MPI_INT, source, tag, MPI_COMM_WORLD));
      const auto first = std::ranges::find_if(
          waiting, [&](int value) { return tag == MPI_ANY_TAG || tag_of(value) == tag; });
      expected.push_back(*first);
      waiting.erase(first);
    }
    wait_for(requests);
    ASSERT_EQ(received, expected);
  }
}

TEST(Probe, SeesOnlyWhatMatchesAndLeavesIt) {
  EXPECT_FALSE(probe_finds(MPI_ANY_SOURCE, MPI_ANY_TAG));
  MPI_Barrier(MPI_COMM_WORLD);
  const int value = 5;
  MPI_Request send = ask(MPI_Isend, &value, 1, MPI_INT, next_rank(), 8, MPI_COMM_WORLD);
  MPI_Status status;
  for (int found = 0; found == 0;) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
  EXPECT_TRUE(describes(status, previous_rank(), 8, sizeof value));
  EXPECT_FALSE(probe_finds(previous_rank(), 9));
  EXPECT_TRUE(probe_finds(previous_rank(), 8));
  EXPECT_EQ(receive_int(previous_rank(), 8), value);
  EXPECT_FALSE(probe_finds(previous_rank(), 8));
  wait_for(send);
}

TEST(Probe, AMatchedMessageIsHiddenFromOtherReceives) {
  const int values[] = {10, 20};
  Requests sends;
  for (const int& value : values)
    sends.push_back(ask(MPI_Isend, &value, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD));
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  int found = 1;
  MPI_Improbe(previous_rank(), 1, MPI_COMM_WORLD, &found, &message, &status);
  EXPECT_FALSE(found);
  while (found == 0) MPI_Improbe(previous_rank(), 0, MPI_COMM_WORLD, &found, &message, &status);
  EXPECT_TRUE(describes(status, previous_rank(), 0, sizeof(int)));
  EXPECT_EQ(receive_int(previous_rank(), 0), 20);
  int first = 0;
  MPI_Mrecv(&first, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
  EXPECT_EQ(first, 10);
  wait_for(sends);
}

TEST(Cancel, AnUnmatchedReceiveLeavesTheMessageToTheNext) {
  for (const int source : {previous_rank(), static_cast<int>(MPI_ANY_SOURCE)}) {
    int lost = -1;
    int kept = -1;
    MPI_Request first = ask(MPI_Irecv, &lost, 1, MPI_INT, source, 0, MPI_COMM_WORLD);
    MPI_Request second = ask(MPI_Irecv, &kept, 1, MPI_INT, source, 0, MPI_COMM_WORLD);
    EXPECT_TRUE(cancel(first));
    MPI_Barrier(MPI_COMM_WORLD);
    send_int(3, next_rank(), 0);
    while (!is_complete(second)) continue;
    EXPECT_FALSE(cancel(second));
    EXPECT_EQ(lost, -1);
    EXPECT_EQ(kept, 3);
  }
}

TEST(Cancel, APersistentReceiveCanStartAgain) {
  int value = -1;
  MPI_Request receive = ask(MPI_Recv_init, &value, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD);
  MPI_Start(&receive);
  EXPECT_TRUE(cancel(receive));
  MPI_Start(&receive);
  MPI_Barrier(MPI_COMM_WORLD);
  send_int(4, next_rank(), 0);
  const MPI_Status status = wait_for(receive);
  EXPECT_FALSE(ask(MPI_Test_cancelled, &status));
  EXPECT_EQ(value, 4);
  MPI_Request_free(&receive);
}

// Starts a send in each of the ways that there are, and calls `check` with it.
void for_each_send(const Bytes& data, int tag, const std::function<void(MPI_Request&)>& check) {
  const int size = static_cast<int>(data.size());
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  for (const auto start : {MPI_Isend, MPI_Issend, MPI_Ibsend}) {
    MPI_Request send = ask(start, data.data(), size, MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD);
    check(send);
  }
  for (const auto prepare : {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init}) {
    MPI_Request send = ask(prepare, data.data(), size, MPI_BYTE, next_rank(), tag, MPI_COMM_WORLD);
    for (int round = 0; round < 2; ++round) {
      MPI_Start(&send);
      check(send);
    }
    MPI_Request_free(&send);
  }
  void* address = nullptr;
  ask(MPI_Buffer_detach, static_cast<void*>(&address));
}

TEST(Cancel, AnUnmatchedSendIsWithdrawn) {
  for (const int size : protocol_sizes) {
    for_each_send(random_bytes(size, 0), 0, [&](MPI_Request& send) { EXPECT_TRUE(cancel(send)) << size; });
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_FALSE(probe_finds(previous_rank(), 0)) << size;
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

TEST(Cancel, OnlyTheChosenOfLikeSendsAreWithdrawn) {
  const Ints values = first_integers(700);
  const Words choices = random_words(values.size(), 1);
  Requests sends;
  for (const int& value : values)
    sends.push_back(ask(MPI_Isend, &value, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD));
  for (const int value : values) {
    if (choices[value] % 3 == 0) {
      EXPECT_TRUE(cancel(sends[value]));
    }
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (const int value : values) {
    if (choices[value] % 3 != 0) {
      ASSERT_EQ(receive_int(previous_rank(), 0), value);
    }
  }
  EXPECT_FALSE(probe_finds(previous_rank(), 0));
  wait_for(sends);
}

TEST(Cancel, ASendThatHasBeenReceivedStaysSent) {
  for (const int size : protocol_sizes) {
    const Bytes sent = random_bytes(size, 0);
    for_each_send(sent, 0, [&](MPI_Request& send) {
      Bytes received(size);
      MPI_Recv(received.data(), size, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Barrier(MPI_COMM_WORLD);
      EXPECT_FALSE(cancel(send, 2)) << size;
      EXPECT_TRUE(same(received, sent));
      // The send after a cancel takes the long way, and the one after that the short cut.
      int value = 0;
      ask(MPI_Sendrecv_replace, &value, 1, MPI_INT, next_rank(), 1, previous_rank(), 1, MPI_COMM_WORLD);
    });
  }
}

TEST(Cancel, ACancelledSendCanBeFreed) {
  static const int value = 1;
  for (const auto start : {MPI_Isend, MPI_Issend}) {
    MPI_Request send = ask(start, &value, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
    MPI_Cancel(&send);
    MPI_Request_free(&send);
  }
  MPI_Request last = ask(MPI_Issend, &value, 1, MPI_INT, next_rank(), 1, MPI_COMM_WORLD);
  EXPECT_EQ(receive_int(previous_rank(), 1), value);
  EXPECT_FALSE(probe_finds(previous_rank(), 0));
  wait_for(last);
}

TEST(Cancel, AMatchedSendIsDelivered) {
  for (const int size : protocol_sizes) {
    const Payload outgoing(random_bytes(size, 0));
    Payload incoming(size);
    MPI_Request send = outgoing.start_send(next_rank(), 0);
    MPI_Message message = MPI_MESSAGE_NULL;
    ask(MPI_Mprobe, previous_rank(), 0, MPI_COMM_WORLD, &message);
    MPI_Request receive = ask(MPI_Imrecv, incoming.data(), size, MPI_BYTE, &message);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_FALSE(cancel(send));
    wait_for(receive);
    EXPECT_TRUE(incoming.holds(random_bytes(size, 0)));
  }
}

// Each rank sends to the next and cancels at random, while it receives and probes at random.
class Churn {
 public:
  static constexpr int count = 120;

  explicit Churn(int round)
      : outgoing_(letters_from(world_rank(), round, count)),
        incoming_(letters_from(previous_rank(), round, count)) {}

  void send(std::uint32_t choice) {
    if (sends_.size() == count) return;
    const Letter& letter = outgoing_[sends_.size()];
    const Bytes& data = contents_.emplace_back(random_bytes(letter.size, letter.number));
    const auto start = choice % 8 == 0 ? MPI_Issend : choice % 8 == 1 ? MPI_Ibsend : MPI_Isend;
    sends_.push_back(ask(start, data.data(), letter.size, MPI_BYTE, next_rank(), letter.tag, comm_));
  }

  void cancel_send(std::uint32_t choice) {
    if (sends_.empty()) return;
    const std::size_t place = sends_.size() - 1 - choice % std::min<std::size_t>(sends_.size(), 20);
    MPI_Request& send = sends_[place];
    if (send == MPI_REQUEST_NULL) return;
    MPI_Cancel(&send);
    is_cancelling_[place] = 1;
  }

  void receive(std::uint32_t choice) {
    const int source = choice % 2 == 0 ? MPI_ANY_SOURCE : previous_rank();
    const int tag = choice / 2 % 9 >= 7 ? MPI_ANY_TAG : static_cast<int>(choice / 2 % 9);
    if (choice / 18 % 3 == 0) return post(source, tag);
    if (choice / 18 % 3 == 1) return static_cast<void>(probe_finds(source, tag, comm_));
    int found = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Improbe(source, tag, comm_, &found, &message, MPI_STATUS_IGNORE);
    if (found == 0) return;
    Receive& matched = receives_.emplace_back(tag);
    matched.request = ask(MPI_Imrecv, matched.room.data(), room_size, MPI_BYTE, &message);
  }

  // The receives must have had what they would if the cancelled messages had never been sent.
  void check() {
    while (sends_.size() < count) send(2);
    Ints is_cancelled = end_cancelling();
    ask(MPI_Sendrecv_replace, is_cancelled.data(), count, MPI_INT, next_rank(), 0, previous_rank(), 0,
        MPI_COMM_WORLD);
    std::vector<Letter> waiting;
    for (int place = 0; place < count; ++place) {
      if (is_cancelled[place] == 0) waiting.push_back(incoming_[place]);
    }
    for (std::size_t place = 0; place < receives_.size() || !waiting.empty(); ++place) {
      if (place == receives_.size()) post(previous_rank(), MPI_ANY_TAG);
      auto& [tag, room, request] = receives_[place];
      const auto letter = std::ranges::find_if(
          waiting, [tag = tag](const Letter& other) { return tag == MPI_ANY_TAG || other.tag == tag; });
      if (letter == waiting.end()) {
        ASSERT_TRUE(cancel(request));
        continue;
      }
      ASSERT_TRUE(describes(wait_for(request), previous_rank(), letter->tag, letter->size));
      room.resize(letter->size);
      ASSERT_TRUE(same(room, random_bytes(letter->size, letter->number)));
      waiting.erase(letter);
    }
    wait_for(sends_);
    EXPECT_FALSE(probe_finds(MPI_ANY_SOURCE, MPI_ANY_TAG, comm_));
  }

 private:
  static constexpr int room_size = 70 * KiB;

  struct Receive {
    explicit Receive(int tag) : tag(tag), room(room_size) {}

    int tag;
    Bytes room;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void post(int source, int tag) {
    Receive& posted = receives_.emplace_back(tag);
    posted.request = ask(MPI_Irecv, posted.room.data(), room_size, MPI_BYTE, source, tag, comm_);
  }

  // Says which sends are cancelled.
  Ints end_cancelling() {
    Ints is_cancelled(count);
    for (int place = 0; place < count; ++place) {
      if (is_cancelling_[place] == 0) continue;
      const MPI_Status status = wait_for(sends_[place]);
      is_cancelled[place] = ask(MPI_Test_cancelled, &status);
    }
    return is_cancelled;
  }

  Comm comm_ = duplicate_world();
  std::vector<Letter> outgoing_;
  std::vector<Letter> incoming_;
  std::deque<Bytes> contents_;
  Requests sends_;
  Ints is_cancelling_ = Ints(count);
  std::deque<Receive> receives_;
};

// Spells of sending and of receiving take turns. Under a small unexpected_limit, so do pause and resume.
TEST(Cancel, RandomCancelsLeaveTheOtherMessagesInOrder) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  const int first_round = 20 * testing::UnitTest::GetInstance()->random_seed() * GTEST_FLAG_GET(shuffle);
  for (int round = first_round; round < first_round + 20; ++round) {
    SCOPED_TRACE(text("round ", round));
    Churn churn(round);
    int step = 0;
    for (const std::uint32_t choice : random_words(400, 100 * round + world_rank())) {
      const std::uint32_t eighths_of_sends = step++ / (8 + round % 40) % 2 == 0 ? 5 : 0;
      if (choice % 8 < eighths_of_sends) {
        churn.send(choice / 8);
      } else if (choice % 8 == 7) {
        churn.cancel_send(choice / 8);
      } else {
        churn.receive(choice / 8);
      }
      if (step % 25 == 0) MPI_Barrier(MPI_COMM_WORLD);
    }
    ASSERT_NO_FATAL_FAILURE(churn.check());
  }
  void* address = nullptr;
  ask(MPI_Buffer_detach, static_cast<void*>(&address));
}

}  // namespace
}  // namespace skua::test
