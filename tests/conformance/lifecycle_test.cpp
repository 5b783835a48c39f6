// Starting and ending MPI, in friendly and hostile surroundings. Each test is its own job, with --no-init.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>
#include <filesystem>
#include <thread>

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
  const auto environment_keys = [] {
    return ask(MPI_Info_get_nkeys, Info(ask(MPI_Info_create_env, 0, nullptr)));
  };
  const int keys_before = environment_keys();
  EXPECT_EQ(state(), std::pair(0, 0));
  {
    const World world;
    EXPECT_EQ(environment_keys(), keys_before);
    EXPECT_EQ(info_value(MPI_INFO_ENV, "thread_level"), "MPI_THREAD_SINGLE");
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

TEST(Lifecycle, ASessionEndsAfterItsFreedRequests) {
  Bytes data = random_bytes(MiB, 0);
  Session session = start_session();
  Comm comm = world_of_session(session);
  const int rank = ask(MPI_Comm_rank, comm);
  if (rank == 1) {
    data.assign(MiB, {});
    usleep(50'000);
  }
  if (rank < 2) {
    MPI_Request request = rank == 0 ? ask(MPI_Isend, data.data(), MiB, MPI_BYTE, 1, 0, comm)
                                    : ask(MPI_Irecv, data.data(), MiB, MPI_BYTE, 0, 0, comm);
    MPI_Request_free(&request);
  }
  comm = Comm();
  session = Session();
  EXPECT_TRUE(same(data, random_bytes(MiB, 0)));
  data.assign(MiB, {});
}

// Rank 1 is outside MPI when rank 0 cancels: between its sessions, or else about to end the first.
TEST(Lifecycle, ACancelThatFailsBetweenSessionsLeavesItsMessage) {
  for (const bool is_between : {true, false}) {
    int rank = 0;
    {
      const Session first = start_session();
      const Comm comm = world_of_session(first);
      rank = ask(MPI_Comm_rank, comm);
      MPI_Barrier(comm);
      if (rank == 1 && !is_between) usleep(300'000);
    }
    usleep(rank == 0 ? 20'000 : 200'000);
    const Session second = start_session();
    const Comm comm = world_of_session(second);
    if (rank == 0) {
      MPI_Request send = ask(MPI_Isend, nullptr, 0, MPI_INT, 1, 0, comm);
      MPI_Cancel(&send);
      const MPI_Status status = wait_for(send);
      send_int(ask(MPI_Test_cancelled, &status), 1, 1, comm);
    } else {
      const bool is_cancelled = receive_int(0, 1, comm) != 0;
      int is_there = 0;
      MPI_Iprobe(0, 0, comm, &is_there, MPI_STATUS_IGNORE);
      EXPECT_NE(is_there != 0, is_cancelled);
      if (is_there != 0) ask(MPI_Recv, nullptr, 0, MPI_INT, 0, 0, comm);
    }
  }
}

// Rank 0 asks rank 1 for more tags than their channel has room for.
TEST(Lifecycle, ASessionEndsAfterAPausedSenderHasLeft) {
  const Session session = start_session();
  const Comm comm = world_of_session(session);
  MPI_Barrier(comm);
  if (ask(MPI_Comm_rank, comm) == 1) return send_int(7, 0, 0, comm);
  ask(MPI_Probe, 1, 0, comm);
  usleep(50'000);
  for (int tag = 1, found = 0; tag < 1000; ++tag) MPI_Iprobe(1, tag, comm, &found, MPI_STATUS_IGNORE);
  EXPECT_EQ(receive_int(1, 0, comm), 7);
}

// Ends the world. Later it connects to its parent again, and cancels the first of the messages that it sends.
void return_as_guest(MPI_Comm parent) {
  char port[MPI_MAX_PORT_NAME];
  ask(MPI_Recv, port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, 0, parent);
  MPI_Comm_disconnect(&parent);
  MPI_Finalize();
  usleep(600'000);
  const Session session = start_session();
  parent = ask(MPI_Comm_connect, port, MPI_INFO_NULL, 0, world_of_session(session));
  Requests sends;
  for (int tag = 0; tag < 10; ++tag) sends.push_back(ask(MPI_Isend, nullptr, 0, MPI_INT, 0, tag, parent));
  MPI_Cancel(sends.data());
  wait_for(sends);
  send_int(0, 0, 10, parent);
  MPI_Comm_disconnect(&parent);
}

// The parent hears its farewell, and has forgotten it by the time that it is back.
TEST(Lifecycle, AGuestOnAnotherHostMayReturnInASession) {
  MPI_Init(nullptr, nullptr);
  if (MPI_Comm parent = ask(MPI_Comm_get_parent); parent != MPI_COMM_NULL) return return_as_guest(parent);
  char port[MPI_MAX_PORT_NAME];
  MPI_Open_port(MPI_INFO_NULL, port);
  const char* words[] = {"--no-init", "--gtest_filter=*MayReturnInASession", nullptr};
  MPI_Comm guest = MPI_COMM_NULL;
  MPI_Comm_spawn(std::filesystem::read_symlink("/proc/self/exe").c_str(), const_cast<char**>(words), 1,
                 make_info("host", "h2"), 0, MPI_COMM_SELF, &guest, MPI_ERRCODES_IGNORE);
  MPI_Send(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, 0, guest);
  MPI_Comm_disconnect(&guest);
  for (int polls = 0, found = 0; polls < 300; ++polls, usleep(1000))
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  guest = ask(MPI_Comm_accept, port, MPI_INFO_NULL, 0, MPI_COMM_SELF);
  receive_int(0, 10, guest);
  for (int tag = 1; tag < 10; ++tag)
    EXPECT_EQ(ask(MPI_Recv, nullptr, 0, MPI_INT, 0, MPI_ANY_TAG, guest).MPI_TAG, tag);
  MPI_Comm_disconnect(&guest);
  MPI_Finalize();
}

// Rank 1 is late, so both threads of rank 0 wait for its message to leave.
TEST(Lifecycle, TheLastSessionsMayEndAtOnce) {
  Session sessions[] = {start_session(), start_session()};
  Bytes space(2 * MiB);
  MPI_Buffer_attach(space.data(), space.size());
  {
    const Comm comm = world_of_session(sessions[0]);
    const int rank = ask(MPI_Comm_rank, comm);
    Bytes data(MiB);
    if (rank == 0) MPI_Bsend(data.data(), MiB, MPI_BYTE, 1, 0, comm);
    if (rank == 1) {
      usleep(50'000);
      ask(MPI_Recv, data.data(), MiB, MPI_BYTE, 0, 0, comm);
    }
  }
  {
    const std::jthread other([&] { sessions[1] = Session(); });
    sessions[0] = Session();
  }
  const Session next = start_session();
  EXPECT_EQ(MPI_Buffer_attach(space.data(), space.size()), MPI_SUCCESS) << "the last one detaches the buffer";
}

TEST(Lifecycle, ASessionRefusesAnUnknownThreadLevel) {
  MPI_Session refused = MPI_SESSION_NULL;
  const int code = MPI_Session_init(make_info("thread_level", "many"), MPI_ERRORS_RETURN, &refused);
  EXPECT_EQ(error_class(code), MPI_ERR_INFO_VALUE);
  EXPECT_NE(error_string(code).find("many"), std::string::npos);
  const Session session(
      ask(MPI_Session_init, make_info("thread_level", "MPI_THREAD_FUNNELED"), MPI_ERRORS_ARE_FATAL));
  exchange_messages(world_of_session(session));
}

TEST(Lifecycle, ToolsWorkBeforeAndAfterTheWorld) {
  int count = 0;
  EXPECT_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
  ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
  const auto control = [&](const char* name, int expected_scope) {
    const int index = ask(MPI_T_cvar_get_index, name);
    EXPECT_EQ(ask(MPI_T_cvar_get_info, index, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                  nullptr),
              expected_scope);
    MPI_T_cvar_handle handle{};
    MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count);
    return handle;
  };
  for (const char* name : {"coll", "coll_direct_ranks", "profile", "profile_timeline", "transport"})
    control(name, MPI_T_SCOPE_ALL_EQ);
  const unsigned long long limit = 16;
  const int too_many = 17;
  EXPECT_EQ(MPI_T_cvar_write(control("eager_limit", MPI_T_SCOPE_LOCAL), &limit), MPI_SUCCESS);
  EXPECT_EQ(MPI_T_cvar_write(control("accelerator", MPI_T_SCOPE_ALL_EQ), "none"), MPI_SUCCESS);
  EXPECT_EQ(MPI_T_cvar_write(control("launcher_linger", MPI_T_SCOPE_READONLY), &too_many),
            MPI_T_ERR_CVAR_SET_NEVER);
  EXPECT_EQ(MPI_T_cvar_write(control("lanes", MPI_T_SCOPE_LOCAL), &too_many), MPI_T_ERR_INVALID);
  EXPECT_NE(error_string(MPI_T_ERR_INVALID).find("from 1 to 16"), std::string::npos);

  MPI_T_pvar_session session = ask(MPI_T_pvar_session_create);
  MPI_T_pvar_handle waited{};
  const int index = ask(MPI_T_pvar_get_index, "p2p_rendezvous_messages", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_handle_alloc(session, index, nullptr, &waited, &count);
  MPI_T_pvar_start(session, waited);
  {
    const World world;
    const char sent[limit + 1] = {};
    char received[limit + 1];
    MPI_Sendrecv(sent, sizeof sent, MPI_CHAR, next_rank(), 0, received, sizeof received, MPI_CHAR,
                 previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_EQ(MPI_T_cvar_write(control("eager_limit", MPI_T_SCOPE_LOCAL), &limit), MPI_T_ERR_CVAR_SET_NEVER);
  }
  unsigned long long messages = 0;
  MPI_T_pvar_read(session, waited, &messages);
  EXPECT_EQ(messages, 1U);

  MPI_T_finalize();
  EXPECT_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
  EXPECT_EQ(MPI_T_pvar_read(session, waited, &messages), MPI_T_ERR_INVALID_SESSION);
  MPI_T_finalize();
}

constexpr const char* kinds_key = "mpi_memory_alloc_kinds";
constexpr const char* assertion_key = "mpi_assert_memory_alloc_kinds";

std::string hint_of(MPI_Comm comm, const char* key) {
  return info_value(Info(ask(MPI_Comm_get_info, comm)), key);
}

TEST(MemoryKinds, ASessionGrantsWhatWorks) {
  const Info request = make_info(kinds_key, "system, MPI:alloc_mem,tape,mpi:tape,cuda:device,:");
  const Session session(ask(MPI_Session_init, request, MPI_ERRORS_ARE_FATAL));
  const std::string granted =
      text("mpi,system,MPI:alloc_mem", MPIX_Query_cuda_support() ? ",cuda:device" : "");
  EXPECT_EQ(info_value(Info(ask(MPI_Session_get_info, session)), kinds_key), granted);
  EXPECT_EQ(hint_of(Comm(ask(MPI_Comm_split, world_of_session(session), 0, 0)), kinds_key), granted);
  const World world;
  EXPECT_EQ(hint_of(MPI_COMM_WORLD, kinds_key), "mpi,system");
}

TEST(MemoryKinds, AnAssertionIsKeptIfItIsSupported) {
  const World world;
  const auto asserting = [](const char* kinds) {
    return Comm(ask(MPI_Comm_dup_with_info, MPI_COMM_WORLD, make_info(assertion_key, kinds)));
  };
  EXPECT_EQ(hint_of(MPI_COMM_WORLD, assertion_key), "(absent)");
  EXPECT_EQ(hint_of(asserting("mpi:alloc_mem,system"), assertion_key), "mpi:alloc_mem,system");
  EXPECT_EQ(hint_of(asserting("system,tape"), assertion_key), "(absent)");
}

TEST(MemoryKinds, TheLauncherCanAsk) {
  const World world;
  EXPECT_EQ(info_value(MPI_INFO_ENV, kinds_key), "mpi:alloc_mem,tape");
  EXPECT_EQ(hint_of(MPI_COMM_WORLD, kinds_key), "mpi,system,mpi:alloc_mem");
  const Session plain = start_session();
  EXPECT_EQ(hint_of(world_of_session(plain), kinds_key), "mpi,system,mpi:alloc_mem");
  const Session own(ask(MPI_Session_init, make_info(kinds_key, "mpi:win_allocate"), MPI_ERRORS_ARE_FATAL));
  EXPECT_EQ(hint_of(world_of_session(own), kinds_key), "mpi,system,mpi:win_allocate");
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
