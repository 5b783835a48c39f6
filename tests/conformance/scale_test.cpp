// Floods, deep queues, many communicators and huge messages. Each test needs two ranks and a job of its own.
// A cost that grows faster than the work shows as a time-out.

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

constexpr long flood_allowance = 64L * MiB;

long peak_memory() { return process_memory("status", "VmHWM:"); }

// Rank 0 sends as fast as it may, while rank 1 takes messages in but receives none until the flow has
// stopped.
void check_flood(int messages, int size) {
  Ints buffer(size / sizeof(int));
  MPI_Barrier(MPI_COMM_WORLD);
  const long before = peak_memory();
  for (long last = -1; world_rank() == 1 && last != peak_memory();) {
    last = peak_memory();
    for (const double start = MPI_Wtime(); MPI_Wtime() < start + 0.2;) {
      int found = 0;
      // Searches of every kind, since a library may build an index for each.
      MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
      MPI_Iprobe(1, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
  }
  int out_of_order = 0;
  for (int i = 0, rank = world_rank(); i < messages; ++i) {
    if (rank == 0) {
      buffer.back() = i;
      MPI_Send(buffer.data(), size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(buffer.data(), size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      out_of_order += buffer.back() != i;
    }
  }
  EXPECT_EQ(out_of_order, 0);
  EXPECT_LT(peak_memory() - before, flood_allowance);
}

TEST(Flood, AMillionUnexpectedMessages) { check_flood(1'000'000, 8); }
TEST(Flood, EagerMessagesToALateReceiver) { check_flood(20'000, 30 * KiB); }

// No send waits, and the message that rank 1 needs first comes after all the others.
TEST(Flood, AMillionNonblockingSends) {
  const Ints values = first_integers(1'000'000);
  const int last_tag = 1;
  if (world_rank() == 0) {
    Requests sends(values.size());
    for (const int& value : values) MPI_Isend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &sends[value]);
    send_int(-1, 1, last_tag);
    MPI_Barrier(MPI_COMM_WORLD);
    wait_for(sends);
    return;
  }
  const long before = peak_memory();
  ask(MPI_Probe, MPI_ANY_SOURCE, last_tag, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(receive_int(0, last_tag), -1);
  const auto is_out_of_order = [](int value) { return receive_int(MPI_ANY_SOURCE, MPI_ANY_TAG) != value; };
  EXPECT_EQ(std::ranges::count_if(values, is_out_of_order), 0);
  EXPECT_LT(peak_memory() - before, flood_allowance);
}

// Rank 1 asks for the last message first, so all the others must get past it. Returns the growth in memory.
long receive_last_first(int messages, int size, int source) {
  const Bytes sent = random_bytes(size + messages, 0);
  const long before = peak_memory();
  if (world_rank() == 0) {
    Requests sends(messages);
    for (int tag = 0; tag < messages; ++tag)
      MPI_Isend(&sent[tag], size, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &sends[tag]);
    wait_for(sends);
  } else {
    Bytes received(size);
    int wrong = 0;
    for (int tag = messages - 1; tag >= 0; --tag) {
      MPI_Recv(received.data(), size, MPI_BYTE, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      wrong += std::memcmp(received.data(), &sent[tag], size) != 0;
    }
    EXPECT_EQ(wrong, 0);
  }
  return peak_memory() - before;
}

TEST(Flood, ReceivedLastFirstStillProgresses) {
  EXPECT_LT(receive_last_first(10'000, 30 * KiB, 0), flood_allowance);
}

TEST(DeepQueue, UnexpectedMessagesInReverseOrder) {
  for (const int messages : {20'000, 200'000}) {
    for (const int source : {0, static_cast<int>(MPI_ANY_SOURCE)}) receive_last_first(messages, 8, source);
  }
}

TEST(DeepQueue, PostedReceivesInReverseOrder) {
  for (const int messages : {20'000, 200'000}) {
    Ints received(messages, -1);
    Requests receives(messages);
    const int peer = next_rank();
    for (int tag = 0; tag < messages; ++tag) {
      MPI_Irecv(&received[tag], 1, MPI_INT, tag % 2 == 0 ? peer : MPI_ANY_SOURCE, tag, MPI_COMM_WORLD,
                &receives[tag]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int tag = messages - 1; tag >= 0; --tag) send_int(tag, peer, tag);
    wait_for(receives);
    EXPECT_TRUE(same(received, first_integers(messages)));
  }
}

TEST(Communicators, AHundredThousandTakeLittleMemory) {
  std::vector<Comm> comms(100'000);
  const long before = peak_memory();
  for (Comm& comm : comms) comm = duplicate_world();
  for (std::size_t i = 0; i < comms.size(); i += 997) expect_usable(comms[i]);
  EXPECT_LT((peak_memory() - before) / std::ssize(comms), 2 * KiB);
}

TEST(Communicators, CreatingAndFreeingLeavesNothing) {
  const auto churn = [] {
    for (int i = 0; i < 3000; ++i) expect_usable(duplicate_world());
    return peak_memory();
  };
  const long warm = churn();
  EXPECT_LT(churn() - warm, MiB / 2);
}

TEST(Communicators, AParentTakesItsCountOfSubgroupsWithIt) {
  const Group all(ask(MPI_Comm_group, MPI_COMM_WORLD));
  const auto churn = [&] {
    for (int i = 0; i < 10'000; ++i) const Comm child(ask(MPI_Comm_create_group, duplicate_world(), all, 0));
    return static_cast<long>(mallinfo2().uordblks);
  };
  const long warm = churn();
  EXPECT_LT(churn() - warm, 32 * KiB);
}

// Over 2^32 bytes of zeros with marks around each power of two that a narrow count could stop at.
// One small file is mapped again and again behind most of it, since fresh pages are slow to come by.
class HugeBuffer {
 public:
  static constexpr MPI_Count size = (MPI_Count{1} << 32) + 4321;

  HugeBuffer() {
    const int filler = memfd_create("filler", 0);
    EXPECT_EQ(ftruncate(filler, tile), 0);
    for (MPI_Count start = tile; start < size - 2 * tile; start += tile) {
      if (start % half == 0 || (start + tile) % half == 0) continue;
      EXPECT_NE(
          mmap(data_ + start, tile, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, filler, 0),
          MAP_FAILED);
    }
    close(filler);
  }
  ~HugeBuffer() { munmap(data_, size); }

  std::uint8_t* data() const { return data_; }

  void mark(int first) {
    for (const MPI_Count place : places) data_[place] = first++;
  }

  void expect_marked(int first) const {
    for (const MPI_Count place : places) EXPECT_EQ(data_[place], first++) << "at " << place;
  }

 private:
  static constexpr MPI_Count tile = 4 * MiB;
  static constexpr MPI_Count half = MPI_Count{1} << 31;
  static constexpr MPI_Count places[] = {0, INT32_MAX, INT32_MAX + 1L, UINT32_MAX, UINT32_MAX + 1L, size - 1};

  std::uint8_t* data_ = static_cast<std::uint8_t*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
};

TEST(HugeCounts, PointToPointAndBroadcast) {
  HugeBuffer buffer;
  if (world_rank() == 0) {
    buffer.mark(10);
    MPI_Send_c(buffer.data(), HugeBuffer::size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  } else {
    const Type whole = committed(ask(MPI_Type_contiguous_c, HugeBuffer::size, MPI_BYTE));
    const MPI_Status status = ask(MPI_Recv, buffer.data(), 1, whole, 0, 0, MPI_COMM_WORLD);
    EXPECT_EQ(ask(MPI_Get_count_c, &status, MPI_BYTE), HugeBuffer::size);
    buffer.expect_marked(10);
    buffer.mark(20);
  }
  MPI_Bcast_c(buffer.data(), HugeBuffer::size, MPI_BYTE, 1, MPI_COMM_WORLD);
  buffer.expect_marked(20);
}

}  // namespace
}  // namespace skua::test
