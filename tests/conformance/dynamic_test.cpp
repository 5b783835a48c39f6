// Spawning, ports, names and joining. The other jobs are actor.cpp.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

using Words = std::vector<const char*>;
using Texts = std::vector<std::string>;

char** argument_list(Words& words) {
  words.push_back(nullptr);
  return const_cast<char**>(words.data());
}

Comm spawn(int count, Words steps, MPI_Info info = MPI_INFO_NULL, MPI_Comm parents = MPI_COMM_WORLD,
           const char* program = ACTOR) {
  Comm children;
  MPI_Comm_spawn(program, argument_list(steps), count, info, 0, parents, children.address(),
                 MPI_ERRCODES_IGNORE);
  return children;
}

// What each actor tells next.
Texts hear(MPI_Comm actors) {
  Texts texts;
  for (int rank = 0; rank < ask(MPI_Comm_remote_size, actors); ++rank) {
    char told[4096];
    MPI_Recv(told, sizeof told, MPI_CHAR, rank, 0, actors, MPI_STATUS_IGNORE);
    texts.emplace_back(told);
  }
  return texts;
}

void merge_and_count(MPI_Comm actors) {
  Comm all(ask(MPI_Intercomm_merge, actors, 0));
  Ints ones(100'000, 1);
  MPI_Allreduce(MPI_IN_PLACE, ones.data(), static_cast<int>(ones.size()), MPI_INT, MPI_SUM, all);
  EXPECT_EQ(ones.back(), ask(MPI_Comm_size, actors) + ask(MPI_Comm_remote_size, actors));
  MPI_Comm_disconnect(all.address());
}

void expect_error(int code, int expected_class, const std::string& cause) {
  EXPECT_TRUE(is_refusal(code, expected_class, cause));
}

void expect_spawn_to_fail(const char* program, Words words, MPI_Info info, const std::string& cause) {
  const Comm world = world_with_errors_returned();
  MPI_Comm children = MPI_COMM_WORLD;
  Ints codes(2);
  expect_error(MPI_Comm_spawn(program, argument_list(words), 2, info, 0, world, &children, codes.data()),
               MPI_ERR_SPAWN, cause);
  EXPECT_EQ(children, MPI_COMM_NULL);
  EXPECT_EQ(codes, Ints(2, MPI_ERR_SPAWN));
}

// A port that rank 0 has open, and whose name all ranks know.
struct Port {
  Port() {
    if (world_rank() == 0) MPI_Open_port(MPI_INFO_NULL, name);
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
  }
  void close() const {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 0) MPI_Close_port(name);
    MPI_Barrier(MPI_COMM_WORLD);
  }

  char name[MPI_MAX_PORT_NAME]{};
};

// The errors of calls that take no communicator are returned while this lives.
struct LenientSelf {
  LenientSelf() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN); }
  ~LenientSelf() { MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL); }
};

TEST(Spawn, ChildrenKnowTheirPlaceAndTheirParents) {
  EXPECT_EQ(ask(MPI_Comm_get_parent), MPI_COMM_NULL);
  Comm children = spawn(2, {"tell=rank", "tell=size", "tell=partners", "tell=parent", "tell=maxprocs",
                            "tell=command", "tell=words", "merge", "disconnect", "--", "", "a b", "$x;*"});
  EXPECT_EQ(hear(children), (Texts{"0", "1"}));
  for (const std::string& expected :
       Texts{"2", text(world_size()), "MPI_COMM_PARENT", "2", ACTOR, "<><a b><$x;*>"}) {
    EXPECT_EQ(hear(children), Texts(2, expected));
  }
  merge_and_count(children);
  MPI_Comm_disconnect(children.address());
  EXPECT_EQ(children.get(), MPI_COMM_NULL);
}

TEST(Spawn, DeviceMessagesComeFromTheLatestChildAndLeaveNothingPinned) {
  if (!test_device::is_simulated()) GTEST_SKIP() << "needs the test accelerator";
  std::size_t pinned_for_one = 0;
  for (int round = 1; round <= 3; ++round) {
    Comm child = spawn(1, {text("fill=", round).c_str(), "tell=pid", "disconnect"});
    Payload incoming(200'000);
    Requests requests = {incoming.start_receive(0, 0, child)};
    wait_for(requests);
    EXPECT_TRUE(incoming.holds(Bytes(incoming.size(), round))) << "round " << round;
    const pid_t pid = std::stoi(hear(child).front());
    MPI_Comm_disconnect(child.address());
    // The next child then takes this one's place in the table of processes.
    while (kill(pid, 0) == 0) usleep(1000);
    if (round == 1) pinned_for_one = test_device::controls().usage.pinned_bytes;
    EXPECT_EQ(test_device::controls().usage.pinned_bytes, pinned_for_one);
  }
}

TEST(Spawn, SeveralProgramsWithArgumentsOnlyAtTheRoot) {
  const int root = world_size() - 1;
  Words steps = {"tell=app", "tell=$COLOUR", "tell=universe"};
  char* programs[] = {const_cast<char*>(ACTOR), const_cast<char*>(ACTOR)};
  char** lists[2];
  lists[0] = lists[1] = argument_list(steps);
  const int counts[] = {1, 2};
  const Info settings = make_info("env", "SHAPE=round\r\nCOLOUR=dark red\n");
  const MPI_Info infos[] = {MPI_INFO_NULL, settings};
  Ints codes(3, -1);
  Comm children;
  if (world_rank() == root) {
    MPI_Comm_spawn_multiple(2, programs, lists, counts, infos, root, MPI_COMM_WORLD, children.address(),
                            codes.data());
  } else {
    MPI_Comm_spawn_multiple(-1, nullptr, nullptr, nullptr, nullptr, root, MPI_COMM_WORLD, children.address(),
                            codes.data());
  }
  EXPECT_EQ(codes, Ints(3, MPI_SUCCESS));
  EXPECT_EQ(hear(children), (Texts{"0", "1", "1"}));
  EXPECT_EQ(hear(children), (Texts{"(unset)", "dark red", "dark red"}));
  EXPECT_GE(std::stoi(hear(children)[0]), world_size() + 3);
}

TEST(Spawn, TakesAFolderAPathAndAHost) {
  const std::string actor = ACTOR;
  const std::size_t slash = actor.rfind('/');
  const Info info = make_info("wdir", "/");
  MPI_Info_set(info, "path", ("/nowhere:" + actor.substr(0, slash)).c_str());
  MPI_Info_set(info, "host", "localhost");
  EXPECT_EQ(hear(spawn(1, {"tell=wdir"}, info, MPI_COMM_WORLD, &actor[slash + 1])), Texts{"/"});
}

TEST(Spawn, PassesOnARequestForKindsOfMemory) {
  const Info info = make_info("mpi_memory_alloc_kinds", "mpi:alloc_mem");
  EXPECT_EQ(hear(spawn(1, {"tell=$SKUA_MEMORY_ALLOC_KINDS"}, info)), Texts{"mpi:alloc_mem"});
}

TEST(Spawn, SoftStartsTheMostThatItAllows) {
  for (const auto& [soft, count] : {std::pair{"1:9:2", 3}, {"8, 2", 2}, {"10:0:-3", 4}, {"0:1", 1}}) {
    Comm children;
    Ints codes(4, -1);
    MPI_Comm_spawn(ACTOR, MPI_ARGV_NULL, 4, make_info("soft", soft), 0, MPI_COMM_WORLD, children.address(),
                   codes.data());
    EXPECT_EQ(ask(MPI_Comm_remote_size, children), count);
    Ints expected(count, MPI_SUCCESS);
    expected.resize(4, MPI_ERR_SPAWN);
    EXPECT_EQ(codes, expected);
  }
}

TEST(Spawn, AllParentsLearnWhyItFailed) {
  expect_spawn_to_fail("no-such-program", {}, MPI_INFO_NULL, "cannot find the program 'no-such-program'");
  expect_spawn_to_fail("/dev/null", {}, MPI_INFO_NULL, "not an executable file");
  expect_spawn_to_fail(ACTOR, {}, make_info("wdir", "/nowhere"), "/nowhere");
  expect_spawn_to_fail(ACTOR, {}, make_info("host", "no such host"), "no such host");
  expect_spawn_to_fail(ACTOR, {}, make_info("env", "SKUA_EAGER_LIMIT=many"), "many");
  expect_spawn_to_fail("true", {}, MPI_INFO_NULL, "without calling MPI_Init");
  expect_spawn_to_fail("sh", {"-c", "exit 3"}, MPI_INFO_NULL, "exited with status 3");
  expect_spawn_to_fail("sh", {"-c", "test $PMI_RANK = 1 || exec \"$0\"", ACTOR}, MPI_INFO_NULL,
                       all_on_one_node() ? "rank 1 exited without calling MPI_Init"
                                         : "rank 1 on h1 exited without calling MPI_Init");
  EXPECT_EQ(hear(spawn(1, {"tell=size"})), Texts{"1"});
}

TEST(Spawn, ABadArgumentAtTheRootFailsOnAllRanks) {
  const Comm world = world_with_errors_returned();
  const auto attempt = [&](int count, MPI_Info info) {
    MPI_Comm children = MPI_COMM_NULL;
    return MPI_Comm_spawn(ACTOR, MPI_ARGV_NULL, world_rank() == 0 ? count : 1, info, 0, world, &children,
                          MPI_ERRCODES_IGNORE);
  };
  expect_error(attempt(-1, MPI_INFO_NULL), MPI_ERR_ARG, "maxprocs is -1");
  expect_error(attempt(2'000'000'000, MPI_INFO_NULL), MPI_ERR_SPAWN, "at most 1048576");
  expect_error(attempt(1, make_info("soft", "2:4")), MPI_ERR_SPAWN, "2:4");
  expect_error(attempt(1, make_info("soft", "1:2:0")), MPI_ERR_INFO_VALUE, "1:2:0");
  expect_error(attempt(1, make_info("env", "COLOUR")), MPI_ERR_INFO_VALUE, "NAME=value");
}

TEST(Spawn, ChildrenSpawnInTurn) {
  const Comm children =
      spawn(2, {"spawn=1", "merge", "disconnect", "parent", "tell=partners", "--", "merge", "disconnect"});
  EXPECT_EQ(hear(children), Texts(2, text(world_size())));
}

TEST(Spawn, ChildrenMayUseOnlySessions) {
  EXPECT_EQ(ask(MPI_Comm_remote_size, spawn(2, {"only-a-session"})), 2);
}

TEST(Spawn, AForgottenSendOutlivesItsJob) {
  for (const char* step : {"send=1", "send=1000000"}) {
    const Comm child = spawn(1, {step}, MPI_INFO_NULL, MPI_COMM_SELF);
    // Time enough for the child to end, if it were to.
    usleep(50'000);
    Ints numbers(std::stoi(step + 5));
    MPI_Recv(numbers.data(), static_cast<int>(numbers.size()), MPI_INT, 0, 1, child, MPI_STATUS_IGNORE);
    EXPECT_EQ(numbers, Ints(numbers.size(), 7));
  }
}

TEST(Spawn, DisconnectCompletesFreedRequests) {
  Comm child = spawn(1, {"send=1000000", "disconnect"}, MPI_INFO_NULL, MPI_COMM_SELF);
  Ints numbers(1'000'000);
  MPI_Request request = ask(MPI_Irecv, numbers.data(), 1'000'000, MPI_INT, 0, 1, child);
  MPI_Request_free(&request);
  MPI_Comm_disconnect(child.address());
  EXPECT_EQ(numbers, Ints(numbers.size(), 7));
}

TEST(Spawn, FromThreads) {
  if (ask(MPI_Query_thread) != MPI_THREAD_MULTIPLE) GTEST_SKIP() << "needs MPI_THREAD_MULTIPLE";
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([parents = duplicate_world()] {
      for (int round = 0; round < 3; ++round) {
        Comm child = spawn(1, {"merge", "disconnect"}, MPI_INFO_NULL, parents);
        merge_and_count(child);
        MPI_Comm_disconnect(child.address());
      }
    });
  }
}

TEST(Spawn, AGroupOutlivesItsProcesses) {
  Group old;
  for (int round = 0; round < 3; ++round) {
    const Comm child = spawn(1, {"tell=pid"});
    Group group(ask(MPI_Comm_remote_group, child));
    if (round > 0) {
      EXPECT_EQ(ask(MPI_Group_compare, old, group), MPI_UNEQUAL);
    }
    for (const int process = std::stoi(hear(child)[0]); kill(process, 0) == 0;) usleep(1000);
    if (round == 0) old = std::move(group);
  }
}

// Both children get the same messages and receive none, so the cancel would find its like at the second.
TEST(Spawn, ASendToAChildThatHasEndedIsNotCancelledAtTheNext) {
  if (!all_share_memory() || world_size() > 1)
    GTEST_SKIP() << "needs a lone parent that forgets its child at once";
  Requests sends;
  for (int round = 0; round < 2; ++round) {
    const Comm child = spawn(1, {"tell=pid", "barrier"}, MPI_INFO_NULL, MPI_COMM_SELF);
    const pid_t pid = std::stoi(hear(child).front());
    sends.push_back(ask(MPI_Isend, nullptr, 0, MPI_INT, 0, 0, child));
    if (round == 1) {
      MPI_Cancel(sends.data());
      const MPI_Status status = wait_for(sends.front());
      EXPECT_FALSE(ask(MPI_Test_cancelled, &status));
    }
    MPI_Barrier(child);
    while (kill(pid, 0) == 0) usleep(1000);
  }
  wait_for(sends);
}

TEST(Ports, JoinTwoHalvesOfAJob) {
  REQUIRE_RANKS(2);
  const Port port;
  const int side = world_rank() % 2;
  const Comm half(ask(MPI_Comm_split, MPI_COMM_WORLD, side, 0));
  for (int round = 0; round < 3; ++round) {
    Comm both(ask(side == 0 ? MPI_Comm_accept : MPI_Comm_connect, world_rank() < 2 ? port.name : nullptr,
                  MPI_INFO_NULL, 0, half));
    EXPECT_EQ(peer_world_ranks(both)[0], 1 - side);
    expect_usable(both);
    MPI_Comm_disconnect(both.address());
  }
  port.close();
}

TEST(Ports, ARankMakesProgressWhileItAccepts) {
  REQUIRE_RANKS(2);
  const Port port;
  if (world_rank() == 0) {
    int number = 0;
    MPI_Request request = ask(MPI_Irecv, &number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    send_int(0, 1, 0);
    const Comm other(ask(MPI_Comm_accept, port.name, MPI_INFO_NULL, 0, MPI_COMM_SELF));
    EXPECT_TRUE(is_complete(request));
    wait_for(request);
  } else if (world_rank() == 1) {
    const int number = receive_int(0, 0);
    usleep(20'000);
    MPI_Ssend(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    const Comm other(ask(MPI_Comm_connect, port.name, MPI_INFO_NULL, 0, MPI_COMM_SELF));
  }
  port.close();
}

TEST(Ports, BadClosedAndIdleOnesAreErrors) {
  const LenientSelf lenient;
  const Comm world = world_with_errors_returned();
  const Info impatient = make_info("timeout", "0");
  const Port port;
  MPI_Comm other = MPI_COMM_WORLD;
  expect_error(MPI_Comm_connect("somewhere:1", MPI_INFO_NULL, 0, world, &other), MPI_ERR_PORT, "somewhere:1");
  EXPECT_EQ(other, MPI_COMM_NULL);
  expect_error(MPI_Comm_connect(port.name, impatient, 0, world, &other), MPI_ERR_PORT, "no MPI_Comm_accept");
  // The caller that has given up is not taken for a partner.
  expect_error(MPI_Comm_accept(port.name, impatient, 0, world, &other), MPI_ERR_PORT, "no MPI_Comm_connect");
  port.close();
  expect_error(MPI_Comm_connect(port.name, MPI_INFO_NULL, 0, world, &other), MPI_ERR_PORT, "closed");
  expect_error(MPI_Comm_accept(port.name, MPI_INFO_NULL, 0, world, &other), MPI_ERR_PORT, "not a port");
  expect_error(MPI_Close_port(port.name), MPI_ERR_PORT, "not a port");
}

TEST(Ports, OnlyTheWholeNameGetsIn) {
  REQUIRE_RANKS(2);
  const LenientSelf lenient;
  const Port port;
  Comm other;
  if (world_rank() == 1) {
    expect_error(
        MPI_Comm_connect(text(port.name, "0").c_str(), MPI_INFO_NULL, 0, MPI_COMM_SELF, other.address()),
        MPI_ERR_PORT, "name is wrong");
  }
  if (world_rank() < 2) {
    other = Comm(ask(world_rank() == 0 ? MPI_Comm_accept : MPI_Comm_connect, port.name, MPI_INFO_NULL, 0,
                     MPI_COMM_SELF));
    EXPECT_EQ(peer_world_ranks(other), Ints{1 - world_rank()});
  }
  port.close();
}

TEST(Names, LeadAnotherJobToAPort) {
  const LenientSelf lenient;
  const Port port;
  char found[MPI_MAX_PORT_NAME];
  if (world_rank() == 0) {
    EXPECT_EQ(MPI_Publish_name("ocean", MPI_INFO_NULL, port.name), MPI_SUCCESS);
    expect_error(MPI_Publish_name("ocean", MPI_INFO_NULL, "other"), MPI_ERR_SERVICE, "already");
    expect_error(MPI_Unpublish_name("ocean", MPI_INFO_NULL, "other"), MPI_ERR_SERVICE, "another port");
  }
  const Comm child = spawn(1, {"lookup=ocean", "connect", "tell=port"});
  EXPECT_EQ(MPI_Lookup_name("ocean", MPI_INFO_NULL, found), MPI_SUCCESS);
  EXPECT_STREQ(found, port.name);
  EXPECT_EQ(hear(Comm(ask(MPI_Comm_accept, port.name, MPI_INFO_NULL, 0, MPI_COMM_WORLD))), Texts{port.name});
  if (world_rank() == 0) {
    EXPECT_EQ(MPI_Unpublish_name("ocean", MPI_INFO_NULL, port.name), MPI_SUCCESS);
  }
  port.close();
  expect_error(MPI_Lookup_name("ocean", MPI_INFO_NULL, found), MPI_ERR_NAME, "ocean");
  expect_error(MPI_Unpublish_name("ocean", MPI_INFO_NULL, port.name), MPI_ERR_SERVICE, "not published");
}

TEST(Join, LeavesTheSocketAsItWas) {
  REQUIRE_RANKS(2);
  sockaddr_un address{.sun_family = AF_UNIX};
  text("skua-join-test-", reduce_int(getpid(), MPI_MAX)).copy(address.sun_path + 1, 64);
  const auto* place = reinterpret_cast<sockaddr*>(&address);
  const int own = socket(AF_UNIX, SOCK_STREAM, 0);
  if (world_rank() == 0) {
    EXPECT_TRUE(bind(own, place, sizeof address) == 0 && listen(own, 1) == 0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 1) {
    EXPECT_EQ(connect(own, place, sizeof address), 0);
  }
  if (world_rank() < 2) {
    const int line = world_rank() == 0 ? accept(own, nullptr, nullptr) : dup(own);
    const Comm other(ask(MPI_Comm_join, line));
    EXPECT_EQ(peer_world_ranks(other), Ints{1 - world_rank()});
    expect_usable(other);
    char letter = 0;
    EXPECT_TRUE(write(line, "x", 1) == 1 && read(line, &letter, 1) == 1 && letter == 'x');
    close(line);
  }
  close(own);
  const LenientSelf lenient;
  Comm none;
  expect_error(MPI_Comm_join(-1, none.address()), MPI_ERR_ARG, "fd is -1");
}

// More children than a doorbell has slots, or than the usual limit allows open files.
TEST(DISABLED_Churn, LeavesNothingBehind) {
  const auto mappings = [] {
    std::ifstream maps("/proc/self/maps");
    return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  };
  const auto churn = [](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      Comm children = spawn(4, {"tell=rank", "disconnect"});
      ASSERT_EQ(hear(children), (Texts{"0", "1", "2", "3"}));
      MPI_Comm_disconnect(children.address());
    }
  };
  churn(20);
  const long mappings_before = mappings();
  const long shared_before = process_memory("status", "RssShmem:");
  churn(260);
  EXPECT_LT(mappings(), mappings_before + 150);
  EXPECT_LT(process_memory("status", "RssShmem:"), shared_before + 2 * MiB);
}

}  // namespace
}  // namespace skua::test
