// MPIX_Stream and the enqueued calls. Needs a kind of SKUA_TEST_MEMORY that has a device.

#include <atomic>
#include <future>
#include <thread>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

using test_device::controls;

MPIX_Stream null_stream() { return MPIX_STREAM_NULL; }
using MpiStream = Owned<MPIX_Stream, MPIX_Stream_free, null_stream>;

Info hints_for(void* handle, const char* type = "cudaStream_t") {
  Info hints = make_info("type", type);
  MPIX_Info_set_hex(hints, "value", static_cast<const void*>(&handle), sizeof handle);
  return hints;
}

// A GPU stream with its communicator.
struct Channel {
  Channel()
      : stream(ask(MPIX_Stream_create, hints_for(gpu.handle()))),
        comm(ask(MPIX_Stream_comm_create, MPI_COMM_WORLD, stream)) {}

  // Stops the stream, as a long kernel would, until finish().
  void stall() {
    gate.emplace();
    gpu.call([opened = gate->get_future().share()] { opened.wait(); });
  }
  void finish() {
    if (gate) std::exchange(gate, std::nullopt)->set_value();
    gpu.synchronize();
  }

  // Sends to the next rank and receives from the one before.
  void shift(const Payload& outgoing, const Payload& incoming,
             MPI_Status* statuses = MPI_STATUSES_IGNORE) const {
    MPI_Request requests[2];
    MPIX_Irecv_enqueue(incoming.data(), incoming.count(), incoming.type(), previous_rank(), 7, comm,
                       &requests[0]);
    MPIX_Isend_enqueue(outgoing.data(), outgoing.count(), outgoing.type(), next_rank(), 7, comm,
                       &requests[1]);
    MPIX_Waitall_enqueue(2, requests, statuses);
    EXPECT_EQ(requests[0], MPI_REQUEST_NULL);
  }

  test_device::Stream gpu;
  MpiStream stream;
  Comm comm;
  std::optional<std::promise<void>> gate;
};

class Streams : public testing::Test, protected Channel {};

#define REQUIRE_TEST_ACCELERATOR() \
  if (!test_device::is_simulated()) GTEST_SKIP() << "needs the test accelerator"

TEST_F(Streams, ACommunicatorAndItsDuplicatesKnowTheirStream) {
  EXPECT_EQ(ask(MPIX_Comm_get_stream, comm, 0), stream.get());
  EXPECT_EQ(ask(MPIX_Comm_get_stream, Comm(ask(MPI_Comm_dup, comm)), 0), stream.get());
  EXPECT_EQ(ask(MPIX_Comm_get_stream, comm, 1), MPIX_STREAM_NULL);
  EXPECT_EQ(ask(MPIX_Comm_get_stream, MPI_COMM_WORLD, 0), MPIX_STREAM_NULL);
  expect_usable(comm);
}

// Each call returns while the stream is stalled, and the data exists only once the stream goes on.
TEST_F(Streams, MessagesFollowEarlierWorkAndPrecedeLaterWork) {
  for (const int size : {1, 3000, 50 * KiB, 300 * KiB + 1, 4 * MiB}) {
    SCOPED_TRACE(size);
    const Payload source(random_bytes(size, world_rank())), outgoing(size), incoming(size), result(size);
    MPI_Status statuses[2];
    stall();
    gpu.copy(outgoing.data(), source.data(), size);
    shift(outgoing, incoming, statuses);
    gpu.copy(outgoing.data(), result.data(), size);
    gpu.copy(result.data(), incoming.data(), size);
    finish();
    EXPECT_TRUE(result.holds(random_bytes(size, previous_rank())));
    EXPECT_TRUE(describes(statuses[0], previous_rank(), 7, size));
  }
}

TEST_F(Streams, AMessageGoesRoundTheRingManyTimesWithoutTheHost) {
  const Payload first(random_bytes(1000, world_rank())), second(1000);
  stall();
  for (int hop = 0; hop < 10 * world_size(); ++hop) {
    shift(first, second);
    shift(second, first);
  }
  finish();
  EXPECT_TRUE(first.holds(random_bytes(1000, world_rank())));
}

TEST_F(Streams, BlockingFormsMatchPlainCalls) {
  REQUIRE_RANKS(2);
  constexpr int size = 200 * KiB;
  const Payload data(random_bytes(size, world_rank())), echo(size);
  MPI_Status status;
  if (world_rank() == 0) {
    MPIX_Send_enqueue(data.data(), size, MPI_BYTE, 1, 1, comm);
    MPIX_Recv_enqueue(echo.data(), size, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
    MPIX_Send_enqueue_c(echo.data(), size, MPI_BYTE, 1, 3, comm);
    MPIX_Recv_enqueue_c(data.data(), size, MPI_BYTE, MPI_PROC_NULL, 4, comm, MPI_STATUS_IGNORE);
    finish();
    EXPECT_TRUE(describes(status, 1, 2, size));
    EXPECT_TRUE(data.holds(random_bytes(size, 0)));
  } else if (world_rank() == 1) {
    MPI_Recv(echo.data(), size, MPI_BYTE, 0, 1, comm, MPI_STATUS_IGNORE);
    EXPECT_TRUE(echo.holds(random_bytes(size, 0)));
    MPI_Send(data.data(), size, MPI_BYTE, 0, 2, comm);
    MPIX_Recv_enqueue_c(echo.data(), size, MPI_BYTE, 0, 3, comm, MPI_STATUS_IGNORE);
    finish();
    EXPECT_TRUE(echo.holds(random_bytes(size, 1)));
  }
}

TEST_F(Streams, AShortMessageLeavesTheRestOfTheBuffer) {
  const Payload outgoing(random_bytes(100, 1)), incoming(random_bytes(5000, 2));
  shift(outgoing, incoming);
  finish();
  Bytes expected = random_bytes(5000, 2);
  std::ranges::copy(random_bytes(100, 1), expected.begin());
  EXPECT_TRUE(incoming.holds(expected));
}

TEST_F(Streams, StridedBuffersKeepTheirGaps) {
  for (const int size : {24, 3000, 50 * KiB}) {
    const Payload outgoing(random_bytes(size, world_rank()), Shape::strided), incoming(size, Shape::strided);
    shift(outgoing, incoming);
    finish();
    EXPECT_TRUE(incoming.holds(random_bytes(size, previous_rank())));
  }
}

// The types differ, so a table of blocks that was used again too soon would show.
TEST_F(Streams, IrregularTypesMayBeFreedAtOnce) {
  constexpr int rounds = 4;
  const Memory values(first_integers(20)), picked(rounds * 4 * sizeof(int));
  Ints expected;
  stall();
  for (int round = 0; round < rounds; ++round) {
    const Ints lengths{1, 2, 1}, places{9 + round, round, 15};
    const Type type = committed(ask(MPI_Type_indexed, 3, lengths.data(), places.data(), MPI_INT));
    MPI_Request send = ask(MPIX_Isend_enqueue_c, values.data(), 1, type, next_rank(), 0, comm);
    MPI_Request receive = ask(MPIX_Irecv_enqueue_c, picked.data() + round * 4 * sizeof(int), 4, MPI_INT,
                              previous_rank(), 0, comm);
    MPIX_Wait_enqueue(&send, MPI_STATUS_IGNORE);
    MPIX_Wait_enqueue(&receive, MPI_STATUS_IGNORE);
    expected.insert(expected.end(), {9 + round, round, round + 1, 15});
  }
  finish();
  EXPECT_TRUE(picked.holds(expected));
}

TEST_F(Streams, AllreducesFollowOneAnother) {
  for (const int count : {1, 100000}) {
    const Memory source(Ints(count, world_rank() + 1)), input(source.size()), sum(source.size());
    stall();
    gpu.copy(input.data(), source.data(), source.size());
    MPIX_Allreduce_enqueue(input.data(), sum.data(), count, MPI_INT, MPI_MAX, comm);
    MPIX_Allreduce_enqueue_c(MPI_IN_PLACE, sum.data(), count, MPI_INT, MPI_SUM, comm);
    finish();
    EXPECT_TRUE(sum.holds(Ints(count, world_size() * world_size())));
  }
}

TEST_F(Streams, AHeldStreamHoldsNeitherOtherStreamsNorPlainCalls) {
  constexpr int size = 4 * MiB;
  Channel other;
  const Payload outgoing(random_bytes(size, world_rank())), late(size), early(size);
  Payload plain(size);
  MPIX_Recv_enqueue(late.data(), size, MPI_BYTE, previous_rank(), 0, comm, MPI_STATUS_IGNORE);

  other.shift(outgoing, early);
  other.finish();
  Requests requests{plain.start_receive(previous_rank(), 0), outgoing.start_send(next_rank(), 0)};
  wait_for(requests);
  MPI_Barrier(MPI_COMM_WORLD);

  MPI_Send(outgoing.data(), size, MPI_BYTE, next_rank(), 0, comm);
  finish();
  for (const Payload* each : {&late, &early, &std::as_const(plain)}) {
    EXPECT_TRUE(each->holds(random_bytes(size, previous_rank())));
  }
}

TEST_F(Streams, HandlesMayBeFreedWhileWorkIsPending) {
  const Payload outgoing(random_bytes(100 * KiB, world_rank())), incoming(100 * KiB);
  stall();
  shift(outgoing, incoming);
  comm = Comm();
  stream = MpiStream();
  finish();
  EXPECT_TRUE(incoming.holds(random_bytes(100 * KiB, previous_rank())));
}

TEST_F(Streams, TheProgressThreadNeedsNothingOfTheGpu) {
  REQUIRE_TEST_ACCELERATOR();
  const Payload outgoing(MiB), incoming(MiB);
  controls().counters = {};
  shift(outgoing, incoming);
  finish();
  EXPECT_EQ(controls().counters.waits, 0);
}

TEST_F(Streams, RunningAheadAndMakingStreamsLeavePinnedMemoryFlat) {
  REQUIRE_TEST_ACCELERATOR();
  const Payload outgoing(1000), incoming(1000);
  const auto run_ahead = [&](int messages) {
    Channel channel;
    channel.stall();
    for (int message = 0; message < messages; ++message) channel.shift(outgoing, incoming);
    channel.finish();
  };
  run_ahead(1);
  const std::size_t pinned = controls().usage.pinned_bytes;
  for (int round = 0; round < 20; ++round) run_ahead(5);
  EXPECT_LE(controls().usage.pinned_bytes, pinned + 512 * KiB);
}

TEST_F(Streams, ALateFailureGoesToTheHandlerAndTheStatus) {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const Payload outgoing(100), incoming(10);
  MPI_Status statuses[2];
  shift(outgoing, incoming, statuses);
  finish();
  EXPECT_EQ(error_class(statuses[0].MPI_ERROR), MPI_ERR_TRUNCATE);
  EXPECT_EQ(statuses[1].MPI_ERROR, MPI_SUCCESS);
}

TEST_F(Streams, MisuseIsRefused) {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const Comm plain = world_with_errors_returned();
  float value = 0;
  EXPECT_TRUE(
      is_refusal(MPIX_Send_enqueue(&value, 1, MPI_FLOAT, 0, 0, plain), MPI_ERR_COMM, "no GPU stream"));
  EXPECT_TRUE(is_refusal(MPIX_Allreduce_enqueue(MPI_IN_PLACE, &value, 1, MPI_FLOAT, MPI_BXOR, comm),
                         MPI_ERR_OP, "MPI_BXOR"));

  MPI_Request request = ask(MPIX_Isend_enqueue, &value, 1, MPI_FLOAT, MPI_PROC_NULL, 0, comm);
  EXPECT_TRUE(is_refusal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "MPIX_Wait_enqueue"));
  request = ask(MPI_Irecv, &value, 1, MPI_FLOAT, world_rank(), 0, comm);
  EXPECT_TRUE(
      is_refusal(MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE), MPI_ERR_REQUEST, "MPIX_Irecv_enqueue"));
  MPI_Cancel(&request);
  wait_for(request);
  finish();

  REQUIRE_TEST_ACCELERATOR();
  controls().settings.is_capturing = true;
  EXPECT_TRUE(is_refusal(MPIX_Send_enqueue(&value, 1, MPI_FLOAT, 0, 0, comm), MPI_ERR_UNSUPPORTED_OPERATION,
                         "captured"));
  controls().settings = {};
}

TEST_F(Streams, BadHintsAreRefused) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPIX_Stream made = MPIX_STREAM_NULL;
  EXPECT_TRUE(is_refusal(MPIX_Stream_create(hints_for(gpu.handle(), "queue"), &made), MPI_ERR_INFO_VALUE,
                         "cudaStream_t"));
  EXPECT_TRUE(is_refusal(MPIX_Stream_create(make_info("type", "cudaStream_t"), &made), MPI_ERR_INFO_VALUE,
                         "MPIX_Info_set_hex"));
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

TEST(StreamHints, HexHasTwoDigitsForEachByte) {
  const Info info(ask(MPI_Info_create));
  const Bytes bytes{0, 0xab, 0x0f};
  MPIX_Info_set_hex(info, "key", bytes.data(), 3);
  EXPECT_EQ(info_value(info, "key"), "00ab0f");
}

// No call tests the receive until its data has arrived.
void expect_progress(void (*poll)(MPIX_Stream), MPIX_Stream stream) {
  static std::atomic<int> arrived;
  arrived = 0;
  MPI_Request receive = ask(MPI_Irecv, &arrived, 1, MPI_INT, previous_rank(), 0, MPI_COMM_WORLD);
  send_int(1, next_rank(), 0);
  while (arrived == 0) poll(stream);
  wait_for(receive);
}

TEST(StreamProgress, ComesFromTheCallOrFromAThread) {
  const MpiStream stream(ask(MPIX_Stream_create, MPI_INFO_NULL));
  expect_progress([](MPIX_Stream polled) { MPIX_Stream_progress(polled); }, stream);
  MPIX_Start_progress_thread(stream);
  expect_progress([](MPIX_Stream) { std::this_thread::yield(); }, stream);
  MPIX_Stop_progress_thread(stream);
}

}  // namespace
}  // namespace skua::test
