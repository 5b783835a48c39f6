// Moving data between two ranks: every mode, size and shape. Ranks form a ring, so one rank sends to itself.

#include <deque>
#include <functional>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

constexpr Shape shapes[] = {Shape::dense, Shape::strided};

// Returns the request that is left to wait for, if any.
using Sender = std::function<MPI_Request(const Payload&, int destination, int tag)>;
using Receiver = std::function<MPI_Status(Payload&, int source, int tag)>;

Sender blocking(auto send) {
  return [=](const Payload& payload, int destination, int tag) {
    send(payload.data(), payload.count(), payload.type(), destination, tag, MPI_COMM_WORLD);
    return MPI_REQUEST_NULL;
  };
}

Sender nonblocking(auto send) {
  return [=](const Payload& payload, int destination, int tag) {
    return ask(send, payload.data(), payload.count(), payload.type(), destination, tag, MPI_COMM_WORLD);
  };
}

// Gives each size and pair of shapes to `check`, with what this rank sends and should receive.
void for_each_message(const auto& sizes, const std::function<void(Payload&, Shape, const Bytes&)>& check) {
  for (const int size : sizes) {
    for (const Shape send_shape : shapes) {
      for (const Shape receive_shape : shapes) {
        SCOPED_TRACE(text(size, " bytes, shapes ", int(send_shape), " to ", int(receive_shape)));
        Payload outgoing(random_bytes(size, size + world_rank()), send_shape);
        check(outgoing, receive_shape, random_bytes(size, size + previous_rank()));
      }
    }
  }
}

// Sends to a receive that is already posted, as ready mode needs, and that has room to spare.
void check_sender(const Sender& send, const auto& sizes) {
  for_each_message(sizes, [&](Payload& outgoing, Shape shape, const Bytes& expected) {
    Payload incoming(expected.size() + 50, shape);
    MPI_Request receive = incoming.start_receive(previous_rank(), 5);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Request request = send(outgoing, next_rank(), 5);
    wait_for(request);
    EXPECT_EQ(request, MPI_REQUEST_NULL);
    outgoing.write(Bytes());
    EXPECT_TRUE(describes(wait_for(receive), previous_rank(), 5, expected.size()));
    EXPECT_TRUE(incoming.holds(expected));
  });
}

// Receives a message that has arrived first.
void check_receiver(const Receiver& receive, const auto& sizes) {
  for_each_message(sizes, [&](Payload& outgoing, Shape shape, const Bytes& expected) {
    MPI_Request send = outgoing.start_send(next_rank(), 6);
    EXPECT_TRUE(
        describes(ask(MPI_Probe, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD), previous_rank(), 6, expected.size()));
    Payload incoming(expected.size(), shape);
    EXPECT_TRUE(describes(receive(incoming, previous_rank(), 6), previous_rank(), 6, expected.size()));
    EXPECT_TRUE(incoming.holds(expected));
    wait_for(send);
  });
}

Receiver plain(auto receive) {
  return [=](Payload& payload, int source, int tag) {
    return ask(receive, payload.data(), payload.count(), payload.type(), source, tag, MPI_COMM_WORLD);
  };
}

// The status of a call that gives either a status or a request.
MPI_Status finish(MPI_Status status) { return status; }
MPI_Status finish(MPI_Request request) { return wait_for(request); }

Receiver matched(auto receive) {
  return [=](Payload& payload, int source, int tag) {
    MPI_Message message = MPI_MESSAGE_NULL;
    EXPECT_TRUE(
        describes(ask(MPI_Mprobe, source, tag, MPI_COMM_WORLD, &message), source, tag, payload.size()));
    const MPI_Status status = finish(ask(receive, payload.data(), payload.count(), payload.type(), &message));
    EXPECT_EQ(message, MPI_MESSAGE_NULL);
    return status;
  };
}

class AttachedBuffer {
 public:
  AttachedBuffer() { MPI_Buffer_attach(space_.data(), space_.size()); }
  ~AttachedBuffer() {
    void* address = nullptr;
    ask(MPI_Buffer_detach, static_cast<void*>(&address));
  }

 private:
  Bytes space_ = Bytes(4 * MiB);
};

TEST(Send, StandardAtEverySize) { check_sender(blocking(MPI_Send), message_sizes); }
TEST(Send, NonblockingAtEverySize) { check_sender(nonblocking(MPI_Isend), message_sizes); }
TEST(Receive, UnexpectedAtEverySize) { check_receiver(plain(MPI_Recv), message_sizes); }

TEST(Send, EveryMode) {
  const AttachedBuffer buffer;
  const std::pair<const char*, Sender> senders[] = {
      {"Send_c", blocking(MPI_Send_c)},    {"Isend_c", nonblocking(MPI_Isend_c)},
      {"Ssend", blocking(MPI_Ssend)},      {"Ssend_c", blocking(MPI_Ssend_c)},
      {"Issend", nonblocking(MPI_Issend)}, {"Issend_c", nonblocking(MPI_Issend_c)},
      {"Rsend", blocking(MPI_Rsend)},      {"Rsend_c", blocking(MPI_Rsend_c)},
      {"Irsend", nonblocking(MPI_Irsend)}, {"Irsend_c", nonblocking(MPI_Irsend_c)},
      {"Bsend", blocking(MPI_Bsend)},      {"Bsend_c", blocking(MPI_Bsend_c)},
      {"Ibsend", nonblocking(MPI_Ibsend)}, {"Ibsend_c", nonblocking(MPI_Ibsend_c)}};
  for (const auto& [name, sender] : senders) {
    SCOPED_TRACE(name);
    check_sender(sender, Ints{0, 24, 3000, 70 * KiB});
  }
}

TEST(Receive, EveryWay) {
  const Receiver nonblocking_large = [](Payload& payload, int source, int tag) {
    return finish(
        ask(MPI_Irecv_c, payload.data(), payload.count(), payload.type(), source, tag, MPI_COMM_WORLD));
  };
  const std::pair<const char*, Receiver> receivers[] = {
      {"Recv_c", plain(MPI_Recv_c)},   {"Irecv_c", nonblocking_large},
      {"Mrecv", matched(MPI_Mrecv)},   {"Mrecv_c", matched(MPI_Mrecv_c)},
      {"Imrecv", matched(MPI_Imrecv)}, {"Imrecv_c", matched(MPI_Imrecv_c)}};
  for (const auto& [name, receiver] : receivers) {
    SCOPED_TRACE(name);
    check_receiver(receiver, protocol_sizes);
  }
}

void check_persistent(auto send_init, auto receive_init) {
  for (const int size : protocol_sizes) {
    Payload outgoing(size, shapes[size % 2]);
    Payload incoming(size, shapes[world_rank() % 2]);
    Requests requests = {ask(receive_init, incoming.data(), incoming.count(), incoming.type(),
                             previous_rank(), 1, MPI_COMM_WORLD),
                         nonblocking(send_init)(outgoing, next_rank(), 1)};
    for (int round = 0; round < 3; ++round) {
      outgoing.write(random_bytes(size, round + 3 * world_rank()));
      MPI_Start(&requests[0]);
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Startall(1, &requests[1]);
      EXPECT_TRUE(describes(wait_for(requests[0]), previous_rank(), 1, size));
      wait_for(requests[1]);
      EXPECT_TRUE(incoming.holds(random_bytes(size, round + 3 * previous_rank()))) << size;
    }
    for (MPI_Request& request : requests) MPI_Request_free(&request);
    EXPECT_EQ(requests, Requests(2, MPI_REQUEST_NULL));
  }
}

TEST(Send, PersistentInEveryMode) {
  const AttachedBuffer buffer;
  for (const auto send_init : {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init, MPI_Bsend_init}) {
    check_persistent(send_init, MPI_Recv_init);
  }
  for (const auto send_init : {MPI_Send_init_c, MPI_Ssend_init_c, MPI_Rsend_init_c, MPI_Bsend_init_c}) {
    check_persistent(send_init, MPI_Recv_init_c);
  }
}

TEST(Send, SynchronousWaitsForTheReceive) {
  for (const int size : {0, 24, 3000}) {
    const Payload outgoing(random_bytes(size, 1));
    MPI_Request send = nonblocking(MPI_Issend)(outgoing, next_rank(), 0);
    ask(MPI_Probe, previous_rank(), 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_FALSE(is_complete(send));
    MPI_Barrier(MPI_COMM_WORLD);
    Payload incoming(size);
    plain(MPI_Recv)(incoming, previous_rank(), 0);
    wait_for(send);
    EXPECT_TRUE(incoming.holds(random_bytes(size, 1)));
  }
}

void check_sendrecv(auto sendrecv, auto replace) {
  for_each_message(protocol_sizes, [&](Payload& outgoing, Shape shape, const Bytes& expected) {
    const Payload incoming(expected.size(), shape);
    MPI_Status status = finish(ask(sendrecv, outgoing.data(), outgoing.count(), outgoing.type(), next_rank(),
                                   world_rank(), incoming.data(), incoming.count(), incoming.type(),
                                   previous_rank(), MPI_ANY_TAG, MPI_COMM_WORLD));
    EXPECT_TRUE(describes(status, previous_rank(), previous_rank(), expected.size()));
    EXPECT_TRUE(incoming.holds(expected));

    status = finish(ask(replace, outgoing.data(), outgoing.count(), outgoing.type(), next_rank(), 3,
                        MPI_ANY_SOURCE, 3, MPI_COMM_WORLD));
    EXPECT_TRUE(describes(status, previous_rank(), 3, expected.size()));
    EXPECT_TRUE(outgoing.holds(expected));
  });
}

TEST(Sendrecv, Blocking) {
  check_sendrecv(MPI_Sendrecv, MPI_Sendrecv_replace);
  check_sendrecv(MPI_Sendrecv_c, MPI_Sendrecv_replace_c);
}

TEST(Sendrecv, Nonblocking) {
  check_sendrecv(MPI_Isendrecv, MPI_Isendrecv_replace);
  check_sendrecv(MPI_Isendrecv_c, MPI_Isendrecv_replace_c);
}

// Every rank sends to every peer at once, itself included.
void check_all_pairs(MPI_Comm comm) {
  const Ints peers = peer_world_ranks(comm);
  for (const int size : protocol_sizes) {
    const Payload outgoing(random_bytes(size, world_rank()), shapes[world_rank() % 2]);
    std::deque<Payload> incoming;
    Requests sends;
    for (const int peer : first_integers(peers.size()))
      sends.push_back(outgoing.start_send(peer, size, comm));
    for (const int peer : first_integers(peers.size())) {
      Payload& payload = incoming.emplace_back(size, shapes[peer / 2 % 2]);
      EXPECT_TRUE(describes(finish(payload.start_receive(peer, size, comm)), peer, size, size));
      EXPECT_TRUE(payload.holds(random_bytes(size, peers[peer])));
    }
    wait_for(sends);
  }
}

TEST(Peers, AllPairs) { check_all_pairs(reversed_world()); }
TEST(Peers, Self) { check_all_pairs(MPI_COMM_SELF); }

TEST(Peers, Intercommunicator) {
  REQUIRE_RANKS(2);
  check_all_pairs(uneven_intercommunicator());
}

TEST(Peers, NullProcess) {
  Payload payload(100);
  for (const auto send : {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend})
    blocking(send)(payload, MPI_PROC_NULL, 0);
  finish(payload.start_send(MPI_PROC_NULL, 0));
  MPI_Message message = MPI_MESSAGE_NULL;
  ask(MPI_Mprobe, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message);
  EXPECT_EQ(message, MPI_MESSAGE_NO_PROC);
  MPI_Request persistent =
      ask(MPI_Recv_init, payload.data(), 100, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
  MPI_Start(&persistent);
  for (const MPI_Status& status :
       {plain(MPI_Recv)(payload, MPI_PROC_NULL, 0), finish(payload.start_receive(MPI_PROC_NULL, 0)),
        ask(MPI_Probe, MPI_PROC_NULL, 0, MPI_COMM_WORLD),
        ask(MPI_Mrecv, payload.data(), 100, MPI_BYTE, &message),
        ask(MPI_Sendrecv_replace, payload.data(), 100, MPI_BYTE, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0,
            MPI_COMM_WORLD),
        wait_for(persistent)}) {
    EXPECT_TRUE(describes(status, MPI_PROC_NULL, MPI_ANY_TAG, 0));
  }
  MPI_Request_free(&persistent);
  EXPECT_TRUE(payload.holds(Bytes()));
}

TEST(Send, UnalignedAddresses) {
  for (const int size : protocol_sizes) {
    for (const int offset : {1, 3, 13}) {
      const Bytes sent = random_bytes(size + offset, 0);
      const Memory outgoing(sent);
      const Memory incoming(size + 2);
      MPI_Sendrecv(outgoing.data() + offset, size, MPI_BYTE, next_rank(), 0, incoming.data() + 2, size,
                   MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      Bytes expected(2, blank_byte);
      expected.insert(expected.end(), sent.begin() + offset, sent.end());
      EXPECT_TRUE(incoming.holds(expected));
    }
  }
}

TEST(Send, MemoryFromAllocMem) {
  for (const int size : message_sizes) {
    std::uint8_t* memory = nullptr;
    MPI_Alloc_mem(2 * size, MPI_INFO_NULL, static_cast<void*>(&memory));
    const Bytes sent = random_bytes(size, size + world_rank());
    std::copy(sent.begin(), sent.end(), memory);
    MPI_Sendrecv(memory, size, MPI_BYTE, next_rank(), 0, memory + size, size, MPI_BYTE, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_TRUE(same(Bytes(memory + size, memory + 2 * size), random_bytes(size, size + previous_rank())));
    MPI_Free_mem(memory);
  }
}

void check_truncation(MPI_Comm comm, const Payload& outgoing, Payload& incoming, bool posted_first) {
  MPI_Request receive = posted_first ? incoming.start_receive(previous_rank(), 0, comm) : MPI_REQUEST_NULL;
  MPI_Barrier(comm);
  MPI_Request send = outgoing.start_send(next_rank(), 0, comm);
  if (!posted_first) ask(MPI_Probe, previous_rank(), 0, comm);
  const int error = posted_first ? MPI_Wait(&receive, MPI_STATUS_IGNORE)
                                 : MPI_Recv(incoming.data(), incoming.count(), incoming.type(),
                                            previous_rank(), 0, comm, MPI_STATUS_IGNORE);
  EXPECT_EQ(error_class(error), MPI_ERR_TRUNCATE);
  wait_for(send);
  incoming.read();  // Checks the guards and gaps.
}

TEST(Receive, TruncationWritesNothingOutsideAndLaterTrafficWorks) {
  const Comm comm = world_with_errors_returned();
  for_each_message(protocol_sizes, [&](Payload& outgoing, Shape shape, const Bytes& expected) {
    const int size = expected.size();
    for (const int room : {0, 1, size / 2, size - 1}) {
      SCOPED_TRACE(text("room for ", room));
      Payload too_small(room, shape);
      check_truncation(comm, outgoing, too_small, true);
      check_truncation(comm, outgoing, too_small, false);
    }
    Payload incoming(size, shape);
    Requests requests = {incoming.start_receive(previous_rank(), 0, comm),
                         outgoing.start_send(next_rank(), 0, comm)};
    wait_for(requests);
    EXPECT_TRUE(incoming.holds(expected));
  });
}

TEST(Pending, CommunicatorDatatypeAndRequestCanBeFreed) {
  for (const int size : protocol_sizes) {
    const Memory outgoing(random_bytes(size, world_rank()));
    const Memory incoming(size, {1, 2});
    MPI_Request receive = MPI_REQUEST_NULL;
    {
      const Comm comm = duplicate_world();
      const Type spaced = committed(ask(MPI_Type_vector, size, 1, 2, MPI_BYTE));
      const Type whole = committed(ask(MPI_Type_contiguous, size, MPI_BYTE));
      receive = ask(MPI_Irecv, incoming.data(), 1, spaced, previous_rank(), 0, comm);
      MPI_Request send = ask(MPI_Issend, outgoing.data(), 1, whole, next_rank(), 0, comm);
      MPI_Request_free(&send);
    }
    // New objects would take the place of any that were released too early.
    const Comm other_comm = reversed_world();
    const Type other_type = committed(ask(MPI_Type_vector, 3, 2, 5, MPI_INT));
    EXPECT_TRUE(describes(wait_for(receive), previous_rank(), 0, size));
    EXPECT_TRUE(incoming.holds(random_bytes(size, previous_rank())));
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

}  // namespace
}  // namespace skua::test
