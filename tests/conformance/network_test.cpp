// What is particular to ranks that reach each other through a network.

#include "tests/conformance/harness/window.hpp"

namespace skua::test {
namespace {

// How much a performance variable has grown since this was made. A level is read as it is.
class Meter {
 public:
  Meter(const char* name, int variable_class) {
    ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
    MPI_T_pvar_session_create(&session_);
    int count = 0;
    MPI_T_pvar_handle_alloc(session_, ask(MPI_T_pvar_get_index, name, variable_class), nullptr, &handle_,
                            &count);
    MPI_T_pvar_start(session_, handle_);
  }
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() {
    MPI_T_pvar_session_free(&session_);
    MPI_T_finalize();
  }

  long read() const {
    unsigned long long value = 0;
    MPI_T_pvar_read(session_, handle_, &value);
    return static_cast<long>(value);
  }

 private:
  MPI_T_pvar_session session_{};
  MPI_T_pvar_handle handle_{};
};

// The first and the last rank are on different hosts in every run.
int last_rank() { return world_size() - 1; }

void send_first_to_last(int size, Shape sent, Shape received) {
  const Bytes contents = random_bytes(size, size);
  if (world_rank() == 0) {
    const Payload payload(contents, sent);
    MPI_Send(payload.data(), payload.count(), payload.type(), last_rank(), 0, MPI_COMM_WORLD);
  } else if (world_rank() == last_rank()) {
    const Payload payload(size, received);
    MPI_Recv(payload.data(), payload.count(), payload.type(), 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_TRUE(payload.holds(contents)) << size << " bytes, shapes " << int(sent) << int(received);
  }
}

// Nothing has been sent before the first test.
TEST(Network, ConnectsOnFirstUse) {
  const Meter connections("network_connections", MPI_T_PVAR_CLASS_LEVEL);
  EXPECT_EQ(connections.read(), 0);
  send_first_to_last(8, Shape::dense, Shape::dense);
  EXPECT_LE(connections.read(), 1);
  if (world_rank() == 0) {
    EXPECT_EQ(connections.read(), 1);
  }
}

TEST(Network, CarriesEachByteOnceWhateverTheLayouts) {
  constexpr long overhead = 8 * KiB;
  for (const int size :
       {2 * KiB, 2 * KiB + 8, 63 * KiB, 183 * KiB, 183 * KiB + 8, 512 * KiB - 8, 512 * KiB, 9 * MiB + 8}) {
    for (const Shape shape : {Shape::dense, Shape::strided}) {
      const Meter bytes("network_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
      send_first_to_last(size, shape, Shape::dense);
      if (world_rank() == 0) {
        EXPECT_GE(bytes.read(), size);
        EXPECT_LE(bytes.read(), size + overhead);
      }
      send_first_to_last(size, shape, Shape::strided);
    }
  }
}

// Messages of several frames, with short ones between them that must not overtake. The rest of a long one is
// put in place, or else copied if the receive is late or too short.
TEST(Network, MessagesOfSeveralFramesArriveInOrderWhereverTheyLand) {
  constexpr std::array<std::size_t, 6> sizes{183 * KiB + 1, 1, 1 * MiB, 400 * KiB, 0, 1 * MiB - 1};
  enum class Receive { early, late, halfway, short_of_a_byte };
  const Comm comm(ask(MPI_Comm_dup, MPI_COMM_WORLD));
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  for (const Receive mode : {Receive::early, Receive::late, Receive::halfway, Receive::short_of_a_byte}) {
    SCOPED_TRACE(static_cast<int>(mode));
    const auto room_for = [&](std::size_t size) {
      return size - (mode == Receive::short_of_a_byte && size > 1);
    };
    std::vector<Bytes> buffers;
    std::vector<MPI_Request> requests;
    const auto post_receives = [&] {
      if (world_rank() != last_rank()) return;
      for (const std::size_t size : sizes) {
        MPI_Irecv(buffers.emplace_back(size + 1).data(), static_cast<int>(room_for(size)), MPI_BYTE, 0, 0,
                  comm, &requests.emplace_back());
      }
    };
    if (mode == Receive::early || mode == Receive::short_of_a_byte) post_receives();
    MPI_Barrier(comm);
    for (std::size_t index = 0; world_rank() == 0 && index < sizes.size(); ++index) {
      MPI_Isend(buffers.emplace_back(random_bytes(sizes[index], index)).data(),
                static_cast<int>(sizes[index]), MPI_BYTE, last_rank(), 0, comm, &requests.emplace_back());
    }
    if (mode == Receive::late) {
      if (world_rank() == 0) MPI_Send(nullptr, 0, MPI_BYTE, last_rank(), 1, comm);
      if (world_rank() == last_rank()) MPI_Recv(nullptr, 0, MPI_BYTE, 0, 1, comm, MPI_STATUS_IGNORE);
    }
    if (mode == Receive::halfway && world_rank() == last_rank()) {
      MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
      // This finds nothing, and so polls once more, which asks for the rest of the first message.
      int found = 0;
      MPI_Iprobe(0, 1, comm, &found, MPI_STATUS_IGNORE);
    }
    if (mode == Receive::late || mode == Receive::halfway) post_receives();

    for (std::size_t index = 0; index < requests.size(); ++index) {
      const int outcome = ask(MPI_Error_class, MPI_Wait(&requests[index], MPI_STATUS_IGNORE));
      if (world_rank() == 0) continue;
      Bytes expected = random_bytes(sizes[index], index);
      expected.resize(room_for(sizes[index]));
      EXPECT_EQ(outcome, expected.size() < sizes[index] ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
      expected.resize(sizes[index] + 1);
      EXPECT_TRUE(same(buffers[index], expected)) << "message " << index;
    }
  }
}

TEST(Network, TakesGpuMemoryAsItIsOrThroughPinnedMemory) {
  if (!test_device::is_simulated()) GTEST_SKIP() << "needs the test accelerator";
  constexpr int size = 2 * MiB;
  const bool is_direct = std::getenv("SKUA_TEST_STRICT_PROVIDER") != nullptr;
  const Meter direct("network_device_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  const test_device::Counters before = test_device::controls().counters;
  send_first_to_last(size, Shape::dense, Shape::dense);
  if (world_rank() != 0 && world_rank() != last_rank()) return;
  const test_device::Counters& after = test_device::controls().counters;
  EXPECT_EQ(direct.read(), is_direct ? size : 0);
  EXPECT_EQ(after.pinned_bytes - before.pinned_bytes, is_direct ? 0U : size);
  EXPECT_EQ(after.plain_copies - before.plain_copies, is_direct ? 0U : size / MiB);
}

TEST(NetworkWindow, PutsAndGetsAreTheNetworksOwn) {
  for (const int words : {1, 512, 513, 300'000}) {
    const TestWindow window(WindowKind::allocated, words);
    if (world_rank() == 0) {
      const Words contents = random_words(words, words);
      Words fetched(words);
      const Meter operations("network_rma_operations", MPI_T_PVAR_CLASS_COUNTER);
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last_rank(), 0, window);
      MPI_Put(contents.data(), words, MPI_UINT32_T, last_rank(), 0, words, MPI_UINT32_T, window);
      MPI_Win_flush(last_rank(), window);
      MPI_Get(fetched.data(), words, MPI_UINT32_T, last_rank(), 0, words, MPI_UINT32_T, window);
      MPI_Win_unlock(last_rank(), window);
      EXPECT_TRUE(same(fetched, contents));
      EXPECT_EQ(operations.read(), 2);
    }
    EXPECT_TRUE(
        same(window.settled(), world_rank() == last_rank() ? random_words(words, words) : Words(words)));
  }
}

struct Counters {
  std::int64_t tickets;
  double halves;
  std::int32_t swapped;
  std::int32_t largest;
  std::uint32_t bits[3];
  std::int16_t shorts;
};

// All ranks, the owner too, update the same counters. Returns how many operations the network did for this
// one.
long update_together(MPI_Win window, const Counters& own) {
  constexpr int rounds = 20;
  const Meter operations("network_rma_operations", MPI_T_PVAR_CLASS_COUNTER);
  const std::int64_t one = 1;
  const double half = 0.5;
  const std::int16_t three = 3;
  const std::int32_t rank = world_rank();
  const std::uint32_t bits[] = {1U << rank, 2U << rank, 4U << rank};
  int sum_of_tickets = 0;
  MPI_Win_lock_all(0, window);
  for (int round = 0; round < rounds; ++round) {
    std::int64_t ticket = 0;
    MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, offsetof(Counters, tickets), MPI_SUM, window);
    MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, offsetof(Counters, halves), 1, MPI_DOUBLE, MPI_SUM, window);
    MPI_Accumulate(&three, 1, MPI_INT16_T, 0, offsetof(Counters, shorts), 1, MPI_INT16_T, MPI_SUM, window);
    MPI_Accumulate(&rank, 1, MPI_INT32_T, 0, offsetof(Counters, largest), 1, MPI_INT32_T, MPI_MAX, window);
    MPI_Accumulate(bits, 3, MPI_UINT32_T, 0, offsetof(Counters, bits), 3, MPI_UINT32_T, MPI_BOR, window);
    for (std::int32_t expected = -1, found = 0; found != expected; MPI_Win_flush(0, window)) {
      expected = found;
      const std::int32_t next = expected + 1;
      MPI_Compare_and_swap(&next, &expected, &found, MPI_INT32_T, 0, offsetof(Counters, swapped), window);
      MPI_Win_flush_local(0, window);
    }
    sum_of_tickets += static_cast<int>(ticket);
  }
  MPI_Win_unlock_all(window);

  const int total = rounds * world_size();
  EXPECT_EQ(reduce_int(sum_of_tickets, MPI_SUM), total * (total - 1) / 2);
  if (rank == 0) {
    EXPECT_EQ(std::tuple(own.tickets, own.halves, own.swapped, own.shorts, own.largest),
              std::tuple(total, total / 2.0, total, 3 * total, last_rank()));
    const std::uint32_t all = (1U << world_size()) - 1;
    EXPECT_EQ(Words(own.bits, own.bits + 3), (Words{all, 2 * all, 4 * all}));
  }
  return operations.read();
}

TEST(NetworkWindow, AtomicsAreTheNetworksOwnOnlyIfAllRanksAskForThat) {
  for (const int askers : {0, 1, world_size()}) {
    SCOPED_TRACE(askers);
    Counters own{};
    const Info info = make_info("acc_single_intrinsic", world_rank() < askers ? "true" : "false");
    const Win window(ask(MPI_Win_create, &own, sizeof own, 1, info, MPI_COMM_WORLD));
    const bool is_native = askers == world_size();
    EXPECT_EQ(info_value(Info(ask(MPI_Win_get_info, window)), "acc_single_intrinsic"),
              is_native ? "true" : "false");
    EXPECT_EQ(update_together(window, own) > 0, is_native);
  }
}

}  // namespace
}  // namespace skua::test
