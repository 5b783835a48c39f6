#include <gtest/gtest.h>
#include <poll.h>

#include <future>
#include <random>

#include "mpi/base/parsing.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/placement/allocation.hpp"
#include "pmix/launcher/system/output.hpp"
#include "pmix/launcher/tree/agents.hpp"
#include "pmix/launcher/tree/doorway.hpp"
#include "pmix/launcher/tree/link.hpp"
#include "tests/unit/error_message.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace skua::launcher {
namespace {

using testing::error_message;
using Words = std::vector<std::string>;

// Each rank's host. Host a has 3 cores, and the others 2.
std::string dealt(const std::string& options, const std::vector<Host>& allocation = {}) {
  JobRequest request = parse_command_line(split(options + " app", " "));
  request.allocation = allocation;
  const Layout layout = lay_out(request, [](const Host& host) { return host.name == "a" ? 3 : 2; });
  std::string text;
  for (const int host : layout.host_of_rank) text += layout.host_names[host];
  return text;
}

TEST(Layout, FillsSlotsInOrderAndStartsOver) {
  EXPECT_EQ(dealt("-H a:2,b:1"), "aab");
  EXPECT_EQ(dealt("-H a:2,b:4 -n 3"), "aab");
  EXPECT_EQ(dealt("-H a:2,b -n 7"), "aabaaba");
  EXPECT_EQ(dealt("-hosts a,b,A"), "aba");
  EXPECT_EQ(dealt("-H a,b,a -ppn 2"), "aabb");
  EXPECT_EQ(dealt("-H a,b -ppn 2 -n 5"), "aabba");
}

TEST(Layout, GoesRoundTheHosts) {
  EXPECT_EQ(dealt("-H a:3,b,c:2 --map-by node"), "abcaca");
  EXPECT_EQ(dealt("-H a,a,b,b -bynode -n 5"), "ababa");
  EXPECT_EQ(dealt("-H a,b --map-by ppr:1:core"), "aaabb");
}

TEST(Layout, ProgramsShareTheirHostsSlots) {
  EXPECT_EQ(dealt("-H a:2,b:2 -n 1 one : -n 2"), "aab");
  EXPECT_EQ(dealt("-H b:2 one : -H a"), "bba");
}

TEST(Layout, TakesTheAllocationUnlessHostsAreNamed) {
  EXPECT_EQ(dealt("", {{"x", 1}, {"y", 2}}), "xyy");
  EXPECT_EQ(dealt("-N 1", {{"x", 4}, {"y", 4}}), "xy");
  EXPECT_EQ(dealt("-H y", {{"x", 1}, {"y", 2}}), "y");
}

TEST(Layout, FollowsFiles) {
  const testing::ScratchFolder folder;
  const std::string hosts = folder.write("hosts", "a\nb\nc\nc\nd slots=1\n");
  EXPECT_EQ(dealt("--hostfile " + hosts), "aaabbccd");
  EXPECT_EQ(dealt("-f " + hosts), "abccd");
  EXPECT_EQ(
      dealt("-H a,b -rf " + folder.write("ranks", "rank 0=+n1 slot=0\nrank 2=a slot=0\nrank 1=c slot=0")),
      "bca");
}

TEST(Hosts, KeepWhatTheRemoteShellNeeds) {
  const testing::ScratchFolder folder;
  EXPECT_EQ(read_hostfile(folder.write("hosts", "a user=me port=2222 slots=2\nyou@[fd00::1]:3")),
            (std::vector<Host>{{"a", 2, "me", 2222}, {"fd00::1", 3, "you"}}));
  EXPECT_EQ(remote_shell_command({.agent = {"rsh"}, .daemon_command = {"/it's here/mpirun", "--daemon"}},
                                 {1, "a", "me", 2222}),
            (Words{"rsh", "-p", "2222", "me@a", "'/it'\\''s here/mpirun'", "--daemon"}));
}

TEST(Slurm, ExpandsNodeLists) {
  EXPECT_EQ(expand_node_list("gpu[08-10,3],login,r[1-2]n[0-1]-ib"),
            (Words{"gpu08", "gpu09", "gpu10", "gpu3", "login", "r1n0-ib", "r1n1-ib", "r2n0-ib", "r2n1-ib"}));
  for (const char* list : {"a[1-2", "a[2-1]", "a[x]", "a[0-99999999999]", "a[0-999][0-999]", "a]"})
    EXPECT_NE(error_message([&] { expand_node_list(list); }), "") << list;
}

TEST(Slurm, GivesASlotForEachTask) {
  Environment job = {{"SLURM_JOB_ID", "7"},
                     {"SLURM_JOB_NODELIST", "n[1-3]"},
                     {"SLURM_TASKS_PER_NODE", "2(x2),1"},
                     {"SLURM_JOB_CPUS_PER_NODE", "8,4(x2)"}};
  EXPECT_EQ(slurm_allocation(job), (std::vector<Host>{{"n1", 2}, {"n2", 2}, {"n3", 1}}));
  job["SLURM_TASKS_PER_NODE"] = "1";
  EXPECT_EQ(slurm_allocation(job), (std::vector<Host>{{"n1", 8}, {"n2", 4}, {"n3", 4}}));
  job.erase("SLURM_JOB_ID");
  EXPECT_TRUE(slurm_allocation(job).empty());
}

std::string body_of(const Message& message) {
  return encode({{3, 9}, all_nodes, message}).substr(frame_header_bytes);
}

PrepareJob sample_job() {
  const JobRequest request =
      parse_command_line({"-H", "a:2,b", "--bind-to", "core", "-x", "A=\n\xff", "app", "", "x y"});
  return {4, "name", request, lay_out(request, nullptr), {1, 2}};
}

TEST(Messages, ArriveAsTheyWereSent) {
  const Envelope envelope = decode(body_of(sample_job()));
  EXPECT_EQ(envelope.from.question, 9);
  EXPECT_EQ(envelope.to, all_nodes);
  const auto& job = std::get<PrepareJob>(envelope.message);
  EXPECT_EQ(job.request.apps.at(0).command, (Words{"app", "", "x y"}));
  EXPECT_EQ(job.request.defaults.environment, (Environment{{"A", "\n\xff"}}));
  EXPECT_EQ(job.request.placement.bind_to, Level::core);
  EXPECT_EQ(job.layout.host_of_rank, (std::vector{0, 0, 1}));
}

TEST(Messages, DamagedOnesAreRefusedOrReadExactly) {
  const Words samples = {
      body_of(sample_job()), body_of(StepDone{1, Failure{2, "no"}, 3, {{0, "a"}, {1, "b"}}}),
      body_of(skua::launcher::Setup{{.environment = {{"A", "1"}}, .terminal = Terminal{}}, {{1, "a"}}})};
  std::mt19937 random(5);
  for (int trial = 0; trial < 5000; ++trial) {
    std::string bytes = samples[random() % samples.size()];
    bytes[random() % bytes.size()] = static_cast<char>(random() % 2 == 0 ? random() : random() % 32);
    if (random() % 4 == 0) bytes.resize(random() % (bytes.size() + 8));
    try {
      EXPECT_EQ(encode(decode(bytes)).substr(frame_header_bytes), bytes);
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), "a message between hosts is malformed");
    }
  }
  EXPECT_EQ(error_message([] { frame_length("\xff\xff\xff\xff"); }),
            "a message between hosts has 4294967295 bytes, but may have 268435456");
}

TEST(Greeting, IsFoundAmongAShellsOutput) {
  std::string text = "Welcome!" + greeting("a b").substr(0, 9);
  EXPECT_FALSE(take_greeting(text));
  text += greeting("a b").substr(9) + "rest";
  EXPECT_EQ(take_greeting(text), (Words{"a", "b"}));
  EXPECT_EQ(text, "rest");
  text = concat(greeting_mark, "0.0.1\n");
  EXPECT_TRUE(error_message([&] { take_greeting(text); }).starts_with("Skua's version is 0.0.1 there"));
}

std::string read_some(const Descriptor& socket) {
  pollfd readable{socket.get(), POLLIN};
  poll(&readable, 1, -1);
  std::string text(16, '\0');
  return text.substr(0, std::max<ssize_t>(read(socket.get(), text.data(), text.size()), 0));
}

TEST(Doorway, AdmitsOnlyWhoHoldsTheSecret) {
  const Doorway doorway("127.0.0.1");
  EXPECT_EQ(doorway.address(), "127.0.0.1");
  auto admitted =
      std::async(std::launch::async, [&] { return doorway.admit("sesame", std::chrono::minutes(1)); });
  const auto call = [&](std::string_view words) {
    Descriptor socket = dial(doorway.address(), std::stoi(doorway.port()));
    write_all(socket.get(), words);
    return socket;
  };
  std::vector<Descriptor> idlers(100);
  for (Descriptor& idler : idlers) idler = call("ses");
  EXPECT_EQ(read_some(call("sesamX")), "");
  const Descriptor parent = call("sesameorders");
  EXPECT_EQ(read_some(admitted.get()), "orders");
}

}  // namespace
}  // namespace skua::launcher
