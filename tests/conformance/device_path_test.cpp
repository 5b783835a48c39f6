// Which path device buffers take, as the test accelerator's counters show it. Needs SKUA_TEST_MEMORY=test.

#include "tests/conformance/harness/forms.hpp"

namespace skua::test {
namespace {

using test_device::controls;

constexpr int middle_size = 300 * KiB;
constexpr int large_size = 4 * MiB;

test_device::Counters& counters() { return controls().counters; }
std::size_t host_traffic() { return counters().bytes_to_host + counters().bytes_from_host; }
int on_all_ranks(std::size_t count) { return reduce_int(static_cast<int>(count), MPI_SUM); }

// The runs of this chapter set SKUA_DEVICE_IPC_IDLE_MS=0, so mappings go after a little progress.
void let_mappings_go() {
  for (int poll = 0; poll < 1000; ++poll) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
}

class DevicePath : public testing::Test {
 protected:
  DevicePath() { counters() = {}; }
  ~DevicePath() override {
    MPI_Barrier(MPI_COMM_WORLD);
    controls().settings = {};
    let_mappings_go();
    EXPECT_EQ(controls().usage.imported_bytes, 0);
  }

  static void separate_gpus() { controls().settings.gpu = 2 * world_rank(); }

  static void shift(const void* from, void* to, int size) {
    MPI_Sendrecv(from, size, MPI_BYTE, next_rank(), 0, to, size, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }

  // Passes a message round the ring. The counters are those of a second one, when the route is known.
  static void check_ring(int size, int seed = 0) {
    const Memory outgoing(random_bytes(size, seed + world_rank()));
    for (int round = 0; round < 2; ++round) {
      const Memory incoming(size);
      counters() = {};
      shift(outgoing.data(), incoming.data(), size);
      EXPECT_TRUE(incoming.holds(random_bytes(size, seed + previous_rank())));
    }
  }
};

TEST_F(DevicePath, SmallMessagesNeedNoTurnOnASharedGpu) {
  check_ring(8);
  EXPECT_EQ(counters().plain_copies, 1);
  EXPECT_EQ(counters().row_copies, 1);
  EXPECT_EQ(counters().pinned_bytes, 16);
}

TEST_F(DevicePath, MiddleMessagesOnASharedGpuTakeOnePinnedCopyAtEachEnd) {
  check_ring(middle_size);
  EXPECT_EQ(counters().plain_copies, 2);
  EXPECT_EQ(counters().pinned_bytes, 2 * middle_size);
}

TEST_F(DevicePath, LargeMessagesStayOnTheDevice) {
  check_ring(large_size);
  EXPECT_EQ(counters().bytes_on_device, large_size);
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DevicePath, MiddleMessagesStayOnTheDeviceBetweenSeparateGpusAndUnderMps) {
  separate_gpus();
  check_ring(middle_size);
  EXPECT_EQ(host_traffic(), 0);
  controls().settings = {.is_time_sliced = false};
  check_ring(middle_size);
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DevicePath, MessagesAreStagedWhereImportsFail) {
  controls().settings.refuses_imports = true;
  check_ring(large_size);
  EXPECT_EQ(counters().plain_copies, 2);
  EXPECT_EQ(counters().pinned_bytes, 2 * large_size);

  // A message too large to stage tries again.
  controls().settings = {};
  check_ring(17 * MiB);
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DevicePath, MemoryThatCannotBeExportedIsStaged) {
  void* managed = controls().allocate(large_size, {.exportable = false});
  controls().copy(managed, random_bytes(large_size, world_rank()).data(), large_size);
  const Memory incoming(large_size);
  shift(managed, incoming.data(), large_size);
  EXPECT_TRUE(incoming.holds(random_bytes(large_size, previous_rank())));
  EXPECT_EQ(counters().pinned_bytes, 2 * large_size);
  controls().release(managed);
}

TEST_F(DevicePath, AnOfferToAnEmptyReceiveEndsInTruncation) {
  const Comm comm = world_with_errors_returned();
  const Memory outgoing(17 * MiB);
  const int error = MPI_Sendrecv(outgoing.data(), 17 * MiB, MPI_BYTE, next_rank(), 0, nullptr, 0, MPI_BYTE,
                                 previous_rank(), 0, comm, MPI_STATUS_IGNORE);
  EXPECT_EQ(error_class(error), MPI_ERR_TRUNCATE);
}

TEST_F(DevicePath, MoreMessagesThanThePoolHoldsAllArrive) {
  constexpr int size = 3 * MiB;
  constexpr int count = 24;
  check_ring(size);
  const Memory outgoing(random_bytes(size, world_rank()));
  Requests sends(count);
  for (MPI_Request& send : sends) {
    MPI_Isend(outgoing.data(), size, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, &send);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const Bytes expected = random_bytes(size, previous_rank());
  for (int message = 0; message < count; ++message) {
    const Memory incoming(size);
    MPI_Recv(incoming.data(), size, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_TRUE(incoming.holds(expected));
  }
  wait_for(sends);
  EXPECT_GT(counters().bytes_on_device, 0);
}

TEST_F(DevicePath, AllocateSendFreeRoundsLeaveDeviceMemoryFlat) {
  constexpr int size = 65 * KiB;
  separate_gpus();
  check_ring(size);
  const std::size_t allocated = controls().usage.allocated_bytes;
  for (int round = 1; round < (world_size() == 2 ? 10000 : 200); ++round) {
    void* outgoing = controls().allocate(size, {});
    void* incoming = controls().allocate(size, {});
    controls().copy(outgoing, &round, sizeof round);
    shift(outgoing, incoming, size);
    int received = 0;
    controls().copy(&received, incoming, sizeof received);
    controls().release(incoming);
    controls().release(outgoing);
    ASSERT_EQ(received, round);
    ASSERT_LT(controls().usage.imported_bytes, 3 * size);
  }
  EXPECT_EQ(host_traffic(), 0);
  EXPECT_EQ(controls().usage.allocated_bytes, allocated);
}

// Windows of small messages, each from and into its own place in one allocation.
class DeviceWindow : public DevicePath {
 protected:
  static constexpr int size = 24;

  explicit DeviceWindow(int messages = 50)
      : messages_(messages),
        outgoing_(random_bytes(messages * size, world_rank())),
        incoming_(outgoing_.size()) {}

  MPI_Request start_send(int message) const {
    return ask(MPI_Isend, outgoing_.data() + message * size, size, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD);
  }
  // All have one tag, so the order alone decides which goes where.
  void receive_all() const {
    MPI_Barrier(MPI_COMM_WORLD);
    let_mappings_go();
    counters() = {};
    Requests receives;
    for (int message = 0; message < messages_; ++message) {
      receives.push_back(ask(MPI_Irecv, incoming_.data() + message * size, size, MPI_BYTE, previous_rank(), 0,
                             MPI_COMM_WORLD));
    }
    wait_for(receives);
    EXPECT_TRUE(incoming_.holds(random_bytes(incoming_.size(), previous_rank())));
  }
  // Returns the counters of the sends, and leaves those of the receives.
  test_device::Counters exchange() const {
    counters() = {};
    Requests sends;
    for (int message = 0; message < messages_; ++message) sends.push_back(start_send(message));
    wait_for(sends);
    const test_device::Counters sending = counters();
    receive_all();
    return sending;
  }

  int messages_;
  Memory outgoing_;
  Memory incoming_;
};

TEST_F(DeviceWindow, CopiesShareAWaitAndNeedNoTurnOnASharedGpu) {
  const test_device::Counters sending = exchange();
  EXPECT_EQ(sending.waits, 2);
  EXPECT_EQ(counters().waits, 1);
  EXPECT_EQ(sending.pack_kernels + counters().pack_kernels, 0);
}

TEST_F(DeviceWindow, OneKernelMovesAllUnderMps) {
  controls().settings.is_time_sliced = false;
  const test_device::Counters sending = exchange();
  EXPECT_EQ(sending.pack_kernels, 1);
  EXPECT_EQ(counters().pack_kernels, 1);
  EXPECT_EQ(counters().plain_copies, 2);
}

TEST_F(DeviceWindow, ALoneMessageLeavesAtOnce) {
  MPI_Request send = start_send(0);
  EXPECT_EQ(counters().bytes_to_host, size);
  MPI_Recv(incoming_.data(), size, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  wait_for(send);
}

TEST_F(DeviceWindow, HostAndBlockingSendsDoNotOvertake) {
  const Bytes on_host = outgoing_.read();
  const Words choices = random_words(messages_, world_rank());
  Requests sends;
  for (int message = 0; message < messages_; ++message) {
    const std::uint8_t* from = choices[message] % 8 == 0 ? on_host.data() : outgoing_.data();
    if (choices[message] % 8 < 2) {
      MPI_Send(from + message * size, size, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD);
    } else {
      sends.push_back(start_send(message));
    }
  }
  wait_for(sends);
  receive_all();
}

TEST_F(DeviceWindow, PersistentSendsTakeFreshData) {
  Requests sends;
  for (int message = 0; message < messages_; ++message) {
    sends.push_back(ask(MPI_Send_init, outgoing_.data() + message * size, size, MPI_BYTE, next_rank(), 0,
                        MPI_COMM_WORLD));
  }
  outgoing_.write(Bytes(outgoing_.size()));
  MPI_Startall(messages_, sends.data());
  for (int message = 0; message < messages_; ++message) {
    MPI_Recv(incoming_.data(), size, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  wait_for(sends);
  outgoing_.write(random_bytes(outgoing_.size(), world_rank()));
  for (MPI_Request& send : sends) {
    MPI_Start(&send);
    wait_for(send);
    MPI_Request_free(&send);
  }
  receive_all();
}

class LongDeviceWindow : public DeviceWindow {
 protected:
  LongDeviceWindow() : DeviceWindow(20000) {}
};

TEST_F(LongDeviceWindow, MoreThanTheRingsHoldArriveInOrder) { exchange(); }

TEST_F(DevicePath, LargeBroadcastsAndExchangesStayOnTheDevice) {
  const int ranks = world_size();
  const Memory own(random_bytes(large_size, 1));
  const Memory all(static_cast<std::size_t>(ranks) * large_size);
  const Memory exchanged(all.size());
  const auto run = [&] {
    MPI_Bcast(own.data(), large_size, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Allgather(own.data(), large_size, MPI_BYTE, all.data(), large_size, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Alltoall(all.data(), large_size, MPI_BYTE, exchanged.data(), large_size, MPI_BYTE, MPI_COMM_WORLD);
  };
  run();
  EXPECT_EQ(host_traffic(), 0);
  EXPECT_TRUE(exchanged.holds(all.read()));
}

// Sums of these depend on their order.
class DeviceReduction : public DevicePath {
 protected:
  static constexpr int count = 100003;

  DeviceReduction() : values_(count), expected_(count) {
    const Words words = random_words(count, world_rank());
    for (int i = 0; i < count; ++i)
      values_[i] = static_cast<float>(words[i]) / static_cast<float>(i % 97 + 1);
    MPI_Allreduce(values_.data(), expected_.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  }

  void check_allreduce(Form form = {Mode::blocking, false}) {
    Memory buffer(values_);
    run_form(form, FORMS(Allreduce, Iallreduce), {&buffer}, MPI_IN_PLACE, buffer.data(), count, MPI_FLOAT,
             MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(buffer.holds(expected_));
  }

  std::vector<float> values_;
  std::vector<float> expected_;
};

TEST_F(DeviceReduction, OneRankWorksForAllOnASharedGpu) {
  check_allreduce();
  EXPECT_EQ(counters().reduce_kernels, world_rank() == 0 ? 1 : 0);
  for (const Form form : all_forms) check_allreduce(form);
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DeviceReduction, EachRankTakesASliceOnSeparateGpus) {
  separate_gpus();
  check_allreduce();
  EXPECT_EQ(counters().reduce_kernels, 1);
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DeviceReduction, OneRankWorksForEachGpu) {
  controls().settings.gpu = world_rank() / 2 * 2;
  check_allreduce();
  EXPECT_EQ(counters().reduce_kernels, world_rank() % 2 == 0 ? 1 : 0);
}

TEST_F(DeviceReduction, ReduceAndReduceScatterRunOnTheDevice) {
  separate_gpus();
  const Memory input(values_);
  const Memory whole(count * sizeof(float));
  const int root = world_size() - 1;
  MPI_Reduce(input.data(), whole.data(), count, MPI_FLOAT, MPI_SUM, root, MPI_COMM_WORLD);
  EXPECT_TRUE(whole.holds(world_rank() == root ? expected_ : Memory(whole.size()).read<float>()));

  // Rank 0 gets nothing, and the last rank nearly all.
  Ints counts = first_integers(world_size());
  const int start = world_rank() * (world_rank() - 1) / 2;
  counts[root] = count - root * (root - 1) / 2;
  const Memory block(counts[world_rank()] * sizeof(float));
  MPI_Reduce_scatter(input.data(), block.data(), counts.data(), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_TRUE(block.holds(std::vector(&expected_[start], &expected_[start] + counts[world_rank()])));
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DeviceReduction, ScansRunOnTheDeviceInTheHostsOrder) {
  for (const auto scan : {MPI_Scan, MPI_Exscan}) {
    std::vector<float> on_host = values_;
    scan(MPI_IN_PLACE, on_host.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    const Memory input(values_), output(values_), both(values_);
    scan(input.data(), output.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(output.holds(on_host));
    separate_gpus();
    scan(MPI_IN_PLACE, both.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(both.holds(on_host));
  }
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DeviceReduction, ReduceScatterInPlaceRunsOnTheDevice) {
  separate_gpus();
  const int share = count / world_size();
  const Memory buffer(values_);
  MPI_Reduce_scatter_block(MPI_IN_PLACE, buffer.data(), share, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  std::copy_n(expected_.begin() + world_rank() * share, share, values_.begin());
  EXPECT_TRUE(buffer.holds(values_));
  EXPECT_EQ(host_traffic(), 0);
}

TEST_F(DeviceReduction, StridedAndUnexportableBuffersHaveScratchStandIn) {
  Memory strided(count * sizeof(float), {sizeof(float), 2 * sizeof(float)});
  strided.write(values_);
  const Type type = committed(ask(MPI_Type_vector, count, 1, 2, MPI_FLOAT));
  MPI_Allreduce(MPI_IN_PLACE, strided.data(), 1, type, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_TRUE(strided.holds(expected_));

  const std::size_t allocated = controls().usage.allocated_bytes;
  void* managed = controls().allocate(strided.size(), {.exportable = false});
  controls().copy(managed, values_.data(), strided.size());
  MPI_Allreduce(MPI_IN_PLACE, managed, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  controls().copy(values_.data(), managed, strided.size());
  controls().release(managed);
  EXPECT_TRUE(same(values_, expected_));
  EXPECT_EQ(host_traffic(), 0);
  EXPECT_EQ(controls().usage.allocated_bytes, allocated);
}

TEST_F(DeviceReduction, AFullDeviceSendsAllThroughTheHost) {
  constexpr int many = 2 * MiB;
  Memory strided(many * sizeof(int), {KiB, 2 * KiB});
  strided.write(Ints(many, 1));
  const Type type = committed(ask(MPI_Type_vector, many / 256, 256, 512, MPI_INT));
  if (world_rank() == 1) controls().settings.memory_limit = controls().usage.allocated_bytes;
  MPI_Allreduce(MPI_IN_PLACE, strided.data(), 1, type, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(on_all_ranks(counters().reduce_kernels), 0);
  EXPECT_TRUE(strided.holds(Ints(many, world_size())));
}

TEST_F(DeviceReduction, OneFailedImportSendsAllThroughTheHost) {
  separate_gpus();
  controls().settings.refuses_imports = world_rank() == 1;
  check_allreduce();
  EXPECT_EQ(on_all_ranks(counters().reduce_kernels), 0);
}

TEST_F(DeviceReduction, OneHostBufferSendsAllThroughTheHost) {
  if (world_rank() == 1) {
    MPI_Allreduce(MPI_IN_PLACE, values_.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_TRUE(same(values_, expected_));
  } else {
    check_allreduce();
  }
  EXPECT_EQ(on_all_ranks(counters().reduce_kernels), 0);
}

}  // namespace
}  // namespace skua::test
