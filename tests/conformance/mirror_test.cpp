// Buffers that have been moved to shared memory behave as they did before, whatever the program does with
// them.

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <span>
#include <thread>

#include "tests/conformance/harness/tool_variable.hpp"
#include "tests/conformance/harness/window.hpp"

namespace skua::test {
namespace {

using Span = std::span<unsigned char>;
using Block = std::unique_ptr<unsigned char, decltype([](void* block) { std::free(block); })>;

constexpr int uses_to_move = 10;
constexpr std::size_t bytes = 160 * KiB + 123;
const std::size_t page = getpagesize();

// Where buffers have begun.
std::set<const unsigned char*> used_addresses;

// A page whose buffer was freed soon after its move takes many more uses, so none is given again.
Block allocate(std::size_t size) {
  for (std::vector<Block> rejects;;) {
    Block block(static_cast<unsigned char*>(std::malloc(size)));
    const auto used = used_addresses.lower_bound(block.get() - page);
    if (used == used_addresses.end() || *used >= block.get() + size) {
      used_addresses.insert(block.get());
      return block;
    }
    rejects.push_back(std::move(block));
  }
}

unsigned char pattern(std::size_t offset, int seed) { return (offset * 7 + offset / 256 + seed) % 256; }

void fill(Span buffer, int seed) {
  for (std::size_t offset = 0; offset < buffer.size(); ++offset) buffer[offset] = pattern(offset, seed);
}

testing::AssertionResult holds(Span buffer, int seed) {
  for (std::size_t offset = 0; offset < buffer.size(); ++offset) {
    if (buffer[offset] != pattern(offset, seed))
      return testing::AssertionFailure() << "byte " << offset << " of " << buffer.size() << " is wrong";
  }
  return testing::AssertionSuccess();
}

long mirrored() { return ToolVariable("shm_mirrored_bytes", MPI_T_PVAR_CLASS_LEVEL).read(); }

// Passes fresh data round the ring, one rank after the other, so that each sender is free to help.
void circulate(Span out, Span in, int uses) {
  static int seed = 0;
  used_addresses.insert({out.data(), in.data()});
  for (int use = 0; use < uses; ++use) {
    fill(out, ++seed + world_rank());
    const auto send = [&] { MPI_Send(out.data(), out.size(), MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD); };
    if (world_rank() == 0) send();
    MPI_Recv(in.data(), in.size(), MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (world_rank() != 0) send();
    EXPECT_TRUE(holds(in, seed + previous_rank())) << "use " << use;
  }
}

// The mirror's pages are locked, and msync refuses to invalidate those.
bool is_shared(const void* address) {
  return msync(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(address) / page * page), page,
               MS_INVALIDATE) != 0;
}

class Mirror : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(2);
    mallopt(M_MMAP_THRESHOLD, GetParam());
    mallopt(M_TRIM_THRESHOLD, 0);
    static const bool is_possible = [] {
      const Block probe = allocate(2 * bytes);
      circulate({probe.get(), bytes}, {probe.get() + bytes, bytes}, uses_to_move);
      return reduce_int(mirrored() != 0 ? 1 : 0, MPI_MIN) == 1;
    }();
    if (!is_possible) GTEST_SKIP() << "needs Linux 6.11, glibc's malloc and memory that may be locked";
    block = allocate(2 * bytes);
    out = {block.get(), bytes};
    in = {block.get() + bytes, bytes};
    circulate(out, in, uses_to_move);
    ASSERT_TRUE(is_shared(&out[bytes / 2]));
  }

  Block block;
  Span out;
  Span in;
};

TEST_P(Mirror, AnyPartOfABufferArrivesAndNothingBesideItChanges) {
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    const std::size_t size = bytes - random() % (bytes / 3);
    const std::size_t start = (random() + 1000 * world_rank()) % (bytes - size + 1);
    std::ranges::fill(in, 0xee);
    circulate(out.last(size), in.subspan(start, size), 2);
    EXPECT_EQ(std::count(in.begin(), in.begin() + start, 0xee), start);
    EXPECT_EQ(std::count(in.begin() + start + size, in.end(), 0xee), bytes - start - size);
  }
}

TEST_P(Mirror, NewMemoryAtTheSameAddressIsNotTakenForTheOld) {
  for (int round = 0; round < 6; ++round) {
    block.reset();
    block = Block(static_cast<unsigned char*>(std::calloc(2, bytes)));
    EXPECT_EQ(std::count(block.get(), block.get() + 2 * bytes, 0), 2 * bytes);
    circulate({block.get(), bytes}, {block.get() + bytes, bytes}, round % 2 == 0 ? 1 : uses_to_move);
  }
}

TEST_P(Mirror, ReallocKeepsTheData) {
  fill(out, 5);
  for (const std::size_t size : {40 * bytes, bytes / 2}) {
    block = Block(static_cast<unsigned char*>(std::realloc(block.release(), size)));
    EXPECT_TRUE(holds({block.get(), std::min(size, bytes)}, 5));
  }
}

TEST_P(Mirror, TheRestOfAShrunkBlockOutlastsASweep) {
  block = Block(static_cast<unsigned char*>(std::realloc(block.release(), bytes / 2)));
  fill({block.get(), bytes / 2}, 9);
  const Block other = allocate(2 * bytes);
  std::this_thread::sleep_for(std::chrono::milliseconds(120));
  circulate({other.get(), bytes}, {other.get() + bytes, bytes}, 1);
  EXPECT_TRUE(holds({block.get(), bytes / 2}, 9));
}

TEST_P(Mirror, AForkedChildHasItsOwnCopy) {
  fill(out, 1);
  const pid_t child = fork();
  if (child == 0) {
    usleep(2000);
    const bool has_old_data = holds(out, 1);
    fill(out, 2);
    _exit(has_old_data && holds(out, 2) ? 0 : 1);
  }
  fill(out, 3);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(holds(out, 3));
  circulate(out, in, 2);
}

unsigned char* cleared_in_child = nullptr;
// As a library does that is initialized before MPI's.
[[gnu::used, gnu::section(".preinit_array")]] void (*const register_early)() = [] {
  pthread_atfork(nullptr, nullptr, [] {
    if (cleared_in_child != nullptr) *cleared_in_child = 0;
  });
};

int status_of_child(auto work) {
  const pid_t child = fork();
  if (child == 0) _exit(work() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_P(Mirror, AnEarlierForkHandlerChangesOnlyTheChild) {
  cleared_in_child = &out[bytes / 2];
  *cleared_in_child = 42;
  EXPECT_EQ(status_of_child([] { return *cleared_in_child == 0; }), 0);
  EXPECT_EQ(*std::exchange(cleared_in_child, nullptr), 42);
}

TEST_P(Mirror, AChildSeesOneMomentOfAnotherThreadsWork) {
  const std::atomic_ref moved(*reinterpret_cast<long*>(&out[bytes / 2 / 16 * 16]));
  static std::atomic<long> unmoved;
  moved = unmoved = 0;
  const std::jthread counter([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) unmoved = ++moved;
  });
  while (unmoved == 0) std::this_thread::yield();
  EXPECT_EQ(status_of_child([&] { return moved - unmoved <= 1; }), 0);
}

TEST_P(Mirror, OperationsUnderWayOutlastAFork) {
  fill(out, world_rank());
  MPI_Request send = ask(MPI_Isend, out.data(), bytes, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD);
  EXPECT_EQ(status_of_child([] { return true; }), 0);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Recv(in.data(), bytes, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  wait_for(send);
  EXPECT_TRUE(holds(in, previous_rank()));

  for (int use = 0; use < 2 * uses_to_move; ++use) {
    std::ranges::fill(out, use + world_rank());
    MPI_Request maximum =
        ask(MPI_Iallreduce, out.data(), in.data(), bytes, MPI_UNSIGNED_CHAR, MPI_MAX, MPI_COMM_WORLD);
    if (use >= 2 * uses_to_move - 2) {
      EXPECT_EQ(status_of_child([&] { return std::ranges::fill(in, 0) == in.end(); }), 0);
    }
    wait_for(maximum);
    EXPECT_EQ(std::ranges::count(in, use + world_size() - 1), bytes);
  }
}

TEST_P(Mirror, DroppingPagesFailsRatherThanLeaveThemUnzeroed) {
  void* middle = &out[bytes / 2] - reinterpret_cast<std::uintptr_t>(&out[bytes / 2]) % page;
  EXPECT_EQ(madvise(middle, page, MADV_DONTNEED), -1);
}

TEST_P(Mirror, ReductionsGiveTheSameBitsBeforeAndAfterTheMove) {
  const int count = 10'011 * world_size();
  const Block blocks[] = {allocate(count * sizeof(double)), allocate((count + 1) * sizeof(double))};
  const std::span input(reinterpret_cast<double*>(blocks[0].get()), count);
  const std::span output(reinterpret_cast<double*>(blocks[1].get()), count + 1);
  std::ranges::fill(output, -1);
  for (int index = 0; index < count; ++index) input[index] = 1.0 / (3 + index + 1e3 * world_rank());
  // Short pieces go through the board.
  std::vector<double> expected(count);
  for (int start = 0; start < count; start += 4000) {
    MPI_Allreduce(&input[start], &expected[start], std::min(4000, count - start), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
  }
  const auto expect_result = [&](int first, int elements) {
    EXPECT_TRUE(std::equal(output.begin(), output.begin() + elements, expected.begin() + first));
    EXPECT_EQ(output.back(), -1);
    std::ranges::copy(input, output.begin());
  };
  for (int use = 0; use < 2 * uses_to_move; ++use) {
    MPI_Allreduce(input.data(), output.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    expect_result(0, count);
    MPI_Request request =
        ask(MPI_Iallreduce, MPI_IN_PLACE, output.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    wait_for(request);
    expect_result(0, count);
    const int root = use % world_size();
    MPI_Reduce(input.data(), output.data(), count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD);
    expect_result(0, world_rank() == root ? count : 0);
    const int share = count / world_size();
    MPI_Reduce_scatter_block(use % 2 == 0 ? input.data() : MPI_IN_PLACE, output.data(), share, MPI_DOUBLE,
                             MPI_SUM, MPI_COMM_WORLD);
    expect_result(share * world_rank(), share);
  }
  EXPECT_TRUE(is_shared(&input[count / 2]) && is_shared(&output[count / 2]));
}

// With a mapping to each block, and on the heap that grows by brk.
INSTANTIATE_TEST_SUITE_P(Malloc, Mirror, testing::Values(64 * KiB, 16 * MiB));

class MirrorOfMappedBlocks : public Mirror {};

TEST_P(MirrorOfMappedBlocks, FreedMemoryIsGivenBack) {
  const Block other = allocate(2 * bytes);
  const auto level_after_a_sweep = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(120));
    circulate({other.get(), bytes}, {other.get() + bytes, bytes}, uses_to_move);
    return mirrored();
  };
  const long before = level_after_a_sweep();
  block.reset();
  EXPECT_LE(level_after_a_sweep(), before - static_cast<long>(bytes - 2 * page));
}

TEST_P(MirrorOfMappedBlocks, TheProgramsOwnMappingIsLeftAloneThoughItBeginsLikeOneOfMallocs) {
  const std::size_t length = (bytes / page + 2) * page;
  auto* own = static_cast<unsigned char*>(
      mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  reinterpret_cast<std::size_t*>(own)[1] = length | 2;
  circulate({own + 16, bytes}, in, uses_to_move);
  EXPECT_EQ(madvise(own, length, MADV_DONTNEED), 0);
  EXPECT_EQ(std::count(own, own + length, 0), length);
  munmap(own, length);
}

TEST_P(MirrorOfMappedBlocks, AStackIsLeftAlone) {
  unsigned char array[bytes];
  circulate(array, in, uses_to_move);
  EXPECT_FALSE(is_shared(&array[bytes / 2]));
}

TEST_P(MirrorOfMappedBlocks, AStaticArrayIsMoved) {
  static unsigned char array[bytes];
  circulate(array, in, uses_to_move);
  EXPECT_TRUE(is_shared(&array[bytes / 2]));
}

TEST_P(MirrorOfMappedBlocks, NothingMovesWhileADeviceIsOpen) {
  const int device = open("/dev/fuse", O_PATH);
  if (device < 0) GTEST_SKIP() << "needs /dev/fuse to stand for a device";
  const Block other = allocate(100 * bytes);
  circulate({other.get(), bytes}, in, uses_to_move);
  EXPECT_FALSE(is_shared(other.get() + bytes / 2));
  close(device);
}

INSTANTIATE_TEST_SUITE_P(Malloc, MirrorOfMappedBlocks, testing::Values(64 * KiB));

// A ring needs its sender, who has promised to stay only for the blocking send.
TEST(Routes, AnOpenOfferIsTakenWhileItsSenderIsAway) {
  REQUIRE_RANKS(2);
  REQUIRE_ONE_NODE();
  int* own = nullptr;
  const Win window(ask(MPI_Win_allocate_shared, sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own));
  *own = 0;
  const std::atomic_ref rounds_received(*(own - world_rank()));
  unsigned char* memory = nullptr;
  MPI_Alloc_mem(2 * bytes, MPI_INFO_NULL, &memory);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 1; round <= 4; ++round) {
    if (world_rank() == 0) {
      fill({memory, 2 * bytes}, round);
      MPI_Request send = ask(MPI_Isend, memory, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
      MPI_Send(memory + bytes, bytes, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
      while (rounds_received != round) std::this_thread::yield();
      wait_for(send);
    } else if (world_rank() == 1) {
      MPI_Recv(memory + bytes, bytes, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Recv(memory, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      rounds_received = round;
      EXPECT_TRUE(holds({memory, 2 * bytes}, round));
    }
  }
  MPI_Free_mem(memory);
}

// Whether a mapped buffer is copied in place or streamed may change from one message to the next.
TEST(Routes, FreshDataArrivesWhicheverWayEachMessageGoes) {
  const Block block = allocate(4 * bytes);
  const Span out(block.get(), bytes);
  const Span in(block.get() + bytes, bytes);
  const Type with_gap = committed(ask(MPI_Type_create_resized, MPI_BYTE, 0, 2));
  for (int round = 0; round < 70; ++round) {
    fill(out, round + world_rank());
    const bool has_gaps = round % 25 == 9;
    MPI_Request send = ask(MPI_Isend, out.data(), bytes, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD);
    MPI_Request receive = ask(MPI_Irecv, in.data(), bytes, has_gaps ? MPI_Datatype(with_gap) : MPI_BYTE,
                              previous_rank(), 0, MPI_COMM_WORLD);
    wait_for(round % 2 == 0 ? send : receive);
    wait_for(round % 2 == 0 ? receive : send);
    for (std::size_t offset = 0; has_gaps && offset < bytes; ++offset) in[offset] = in.data()[2 * offset];
    ASSERT_TRUE(holds(in, round + previous_rank())) << round;

    if (world_rank() != 0) std::ranges::fill(out, 0);
    MPI_Allreduce(out.data(), in.data(), bytes, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    ASSERT_TRUE(holds(in, round)) << round;
  }
}

}  // namespace
}  // namespace skua::test
