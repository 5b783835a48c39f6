// Starting and ending MPI, in friendly and hostile surroundings. Each test is a job of its own, with
// --no-init.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

// Between MPI_Init and MPI_Finalize for as long as it lives.
struct World {
  World() { MPI_Init(nullptr, nullptr); }
  ~World() { MPI_Finalize(); }
};

Session start_session() { return Session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL)); }

// Point-to-point and collective traffic of every protocol, with no use of MPI_COMM_WORLD.
void exchange_messages(MPI_Comm comm) {
  const int rank = ask(MPI_Comm_rank, comm);
  const int ranks = ask(MPI_Comm_size, comm);
  const int previous = (rank + ranks - 1) % ranks;
  for (const int size : {24, 3000, 50 * KiB, 2 * MiB + 1}) {
    const Payload outgoing(random_bytes(size, rank));
    Payload incoming(size);
    Requests requests = {incoming.start_receive(previous, 0, comm),
                         outgoing.start_send((rank + 1) % ranks, 0, comm)};
    wait_for(requests);
    EXPECT_TRUE(incoming.holds(random_bytes(size, previous)));
    MPI_Bcast(incoming.data(), size, MPI_BYTE, 0, comm);
    EXPECT_TRUE(incoming.holds(random_bytes(size, ranks - 1)));
    Ints values(size / sizeof(int), 1);
    MPI_Allreduce(MPI_IN_PLACE, values.data(), values.size(), MPI_INT, MPI_SUM, comm);
    EXPECT_TRUE(same(values, Ints(values.size(), ranks)));
  }
}

TEST(Lifecycle, StatesAndWhatWorksOutsideThem) {
  const auto state = [] { return std::pair(ask(MPI_Initialized), ask(MPI_Finalized)); };
  const Info early = make_info("key", "value");
  EXPECT_EQ(state(), std::pair(0, 0));
  {
    const World world;
    EXPECT_EQ(state(), std::pair(1, 0));
    EXPECT_EQ(ask(MPI_Query_thread), MPI_THREAD_SINGLE);
  }
  EXPECT_EQ(state(), std::pair(1, 1));
  EXPECT_EQ(info_value(early, "key"), "value");
  EXPECT_EQ(error_class(MPI_ERR_TAG), MPI_ERR_TAG);
}

TEST(Lifecycle, FinalizeFirstDeletesTheAttributesOfSelfInReverse) {
  Ints deleted;
  const auto note = [](MPI_Comm, int key, void*, void* log) -> int {
    EXPECT_FALSE(ask(MPI_Finalized));
    expect_usable(MPI_COMM_WORLD);
    static_cast<Ints*>(log)->push_back(key);
    return MPI_SUCCESS;
  };
  Ints keys(3);
  {
    const World world;
    for (int& key : keys) MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note, &key, &deleted);
    for (const int i : {1, 0, 2}) MPI_Comm_set_attr(MPI_COMM_SELF, keys[i], nullptr);
  }
  EXPECT_EQ(deleted, (Ints{keys[2], keys[0], keys[1]}));
}

TEST(Lifecycle, FinalizeDeliversBufferedAndFreedSends) {
  const Bytes sent = random_bytes(MiB, 0);
  Bytes space(2 * MiB);
  const World world;
  if (world_rank() == 0) {
    MPI_Buffer_attach(space.data(), space.size());
    MPI_Bsend(sent.data(), MiB, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Request send = ask(MPI_Isend, sent.data(), MiB, MPI_BYTE, 1, 1, MPI_COMM_WORLD);
    MPI_Request_free(&send);
  } else if (world_rank() == 1) {
    usleep(50'000);
    for (const int tag : {1, 0}) {
      Payload incoming(MiB, Shape::strided);
      MPI_Request receive = incoming.start_receive(0, tag);
      wait_for(receive);
      EXPECT_TRUE(incoming.holds(sent));
    }
  }
}

TEST(Lifecycle, SessionsNeedNoInitAndCanStartAgain) {
  for (int round = 0; round < 3; ++round) {
    const Session session = start_session();
    exchange_messages(world_of_session(session));
    EXPECT_FALSE(ask(MPI_Initialized));
  }
}

TEST(Lifecycle, ASessionOutlivesTheWorld) {
  const Session session = start_session();
  const Comm comm = world_of_session(session);
  {
    const World world;
    exchange_messages(MPI_COMM_WORLD);
  }
  exchange_messages(comm);
}

TEST(Lifecycle, ASessionCanFollowTheWorld) {
  {
    const World world;
  }
  const Session session(
      ask(MPI_Session_init, make_info("thread_level", "MPI_THREAD_MULTIPLE"), MPI_ERRORS_ARE_FATAL));
  EXPECT_EQ(info_value(Info(ask(MPI_Session_get_info, session)), "thread_level"), "MPI_THREAD_MULTIPLE");
  exchange_messages(world_of_session(session));
}

// As a container's default profile does.
void deny_cross_memory_attach() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
  const sock_fprog program{std::size(rules), rules};
  ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0) << std::strerror(errno);
  ASSERT_EQ(process_vm_readv(getpid(), nullptr, 0, nullptr, 0, 0), -1);
}

TEST(Surroundings, CrossMemoryAttachDeniedFromTheStart) {
  deny_cross_memory_attach();
  const World world;
  exchange_messages(MPI_COMM_WORLD);
}

TEST(Surroundings, CrossMemoryAttachDeniedLaterOnOneRank) {
  const World world;
  exchange_messages(MPI_COMM_WORLD);
  if (world_rank() == 1) deny_cross_memory_attach();
  exchange_messages(MPI_COMM_WORLD);
}

// For jobs whose surroundings are set up outside.
TEST(Surroundings, AsGiven) {
  const World world;
  exchange_messages(MPI_COMM_WORLD);
}

TEST(Surroundings, MoreRanksThanCores) {
  const World world;
  // A library that spins through its time slices would need many minutes for this.
  for (int round = 0; round < 20'000; ++round) ASSERT_EQ(reduce_int(round, MPI_MAX), round);
}

TEST(Footprint, AfterAllToAllTraffic) {
  constexpr int largest = 70 * KiB;
  constexpr int most_ranks = 64;
  Bytes outgoing(largest * most_ranks, 1);
  Bytes incoming(largest * most_ranks, 2);
  const long before = process_memory("smaps_rollup", "Pss:");
  const World world;
  ASSERT_LE(world_size(), most_ranks);
  for (const int size : {8, 3000, 30 * KiB, largest}) {
    Requests requests;
    for (const int peer : first_integers(world_size())) {
      requests.push_back(ask(MPI_Irecv, &incoming[peer * size], size, MPI_BYTE, peer, 0, MPI_COMM_WORLD));
      requests.push_back(ask(MPI_Isend, outgoing.data(), size, MPI_BYTE, peer, 0, MPI_COMM_WORLD));
    }
    wait_for(requests);
    MPI_Alltoall(outgoing.data(), size, MPI_BYTE, incoming.data(), size, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Allreduce(outgoing.data(), incoming.data(), size * world_size(), MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const int growth = reduce_int(process_memory("smaps_rollup", "Pss:") - before, MPI_MAX);
  if (world_rank() == 0) std::printf("Largest growth of a rank: %d bytes\n", growth);
  EXPECT_LT(growth, world_size() <= 2 ? 8'000'000 : 16'000'000);
}

// These jobs must fail. CMakeLists.txt has the status and the message that each must give.

TEST(Fatal, BadArgument) {
  const World world;
  if (world_rank() == 1) send_int(0, 77, 0);
  receive_int(1, 0);
}

TEST(Fatal, CallBeforeInit) { world_rank(); }

TEST(Fatal, CallAfterFinalize) {
  {
    const World world;
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST(Fatal, Abort) {
  const World world;
  if (world_rank() == 1) MPI_Abort(MPI_COMM_WORLD, 42);
  receive_int(1, 0);
}

}  // namespace
}  // namespace skua::test
