#pragma once

#include <functional>
#include <map>
#include <variant>

#include "mpi/base/units.hpp"
#include "pmix/launcher/failure.hpp"
#include "pmix/launcher/placement/layout.hpp"

// What mpirun and its daemons say to each other. To add a message, declare it with its fields(), list it in
// Message, and give its receiver a handler with Tree::on.
namespace skua::launcher {

// Each host is a node of the tree. mpirun's is the root, and there the head decides for the whole job.
inline constexpr int root_node = 0;
inline constexpr int all_nodes = -1;

// How to reach a node.
struct Contact {
  int node = 0;
  std::string name;
  std::string user;
  int port = 0;
  // Where its daemon listens already, at `port`. If empty, the remote shell has to start one.
  std::string address;

  auto fields() { return std::tie(node, name, user, port, address); }
};

struct Terminal {
  int rows = 0;
  int columns = 0;

  auto fields() { return std::tie(rows, columns); }
};

// What all nodes have in common.
struct Settings {
  Environment environment;
  std::string folder;
  int file_mask = 0;
  Placement placement;
  std::optional<Terminal> terminal;
  std::vector<std::string> agent;
  // What the remote shell is to run.
  std::vector<std::string> daemon_command;
  std::string secret;
  int fanout = 0;
  int timeout_seconds = 0;
  // How often a node looks whether its ranks stall, or 0.
  int look_milliseconds = 0;

  auto fields() {
    return std::tie(environment, folder, file_mask, placement, terminal, agent, daemon_command, secret,
                    fanout, timeout_seconds, look_milliseconds);
  }
};

// The reply to a question.
struct Answer {
  // PMIx's, so 0 is success.
  int status = 0;
  std::string data;

  auto fields() { return std::tie(status, data); }
};
using Reply = std::function<void(const Answer&)>;

// --- Between a node and its parent

// The first message on a link.
struct Setup {
  Settings settings;
  // The receiver, and then all that are to lie below it. Their numbers are consecutive.
  std::vector<Contact> branch;
  int parent = root_node;

  const Contact& self() const { return branch.at(0); }
  auto fields() { return std::tie(settings, branch, parent); }
};

// The last message on a link: nothing of the job is left on the sender or below it.
struct Leaving {
  static auto fields() { return std::tie(); }
};

// A question. All ranks of a fence on the sender and below it have arrived. The answer releases them.
struct Fence {
  int job = 0;
  // Empty for all.
  std::vector<int> ranks;
  int status = 0;
  // Empty unless the fence collects data.
  std::string data;

  auto fields() { return std::tie(job, ranks, status, data); }
};

// --- Between any two nodes

// A question for what a rank has committed.
struct Fetch {
  int job = 0;
  int rank = 0;
  // To be waited for, unless it is empty.
  std::string key;
  // 0 for no limit.
  int seconds = 0;

  auto fields() { return std::tie(job, rank, key, seconds); }
};

// --- From the head

// Jobs are numbered from 1. Each host with ranks replies to this and to StartJob with a StepDone.
struct PrepareJob {
  int job = 0;
  std::string name;
  JobRequest request;
  Layout layout;
  // For each of the layout's hosts.
  std::vector<int> nodes;

  auto fields() { return std::tie(job, name, request, layout, nodes); }
};

struct StartJob {
  int job = 0;

  auto fields() { return std::tie(job); }
};

struct SignalJob {
  int job = 0;
  int signal = 0;

  auto fields() { return std::tie(job, signal); }
};

struct ForgetJob {
  int job = 0;

  auto fields() { return std::tie(job); }
};

// A question: the next of mpirun's standard input, or nothing at its end. It is answered when there is room.
struct Input {
  std::string data;

  auto fields() { return std::tie(data); }
};

// Kill what is left, hand on its output, and leave. A later one overrides an earlier one.
struct Finish {
  // How long background processes may go on.
  int linger_milliseconds = 0;
  // Whether to give up on a slow reader or host.
  bool hurried = false;

  auto fields() { return std::tie(linger_milliseconds, hurried); }
};

// A round of an Inquiry, as in pmix::Question. Each node replies with its Findings.
struct Survey {
  std::uint32_t round = 0;
  bool wants_description = false;
  bool lifts_limit = false;

  auto fields() { return std::tie(round, wants_description, lifts_limit); }
};

// --- To the head

struct NodeReady {
  // How many ranks fill it.
  int capacity = 0;

  auto fields() { return std::tie(capacity); }
};

struct NodesLost {
  int first = 0;
  int last = 0;
  // Names the host and the cause.
  std::string message;

  bool includes(int node) const { return node >= first && node <= last; }
  auto fields() { return std::tie(first, last, message); }
};

struct StepDone {
  int job = 0;
  std::optional<Failure> failure;
  int ranks_not_started = 0;
  // By rank, if they are to be reported.
  std::map<int, std::string> bindings;

  auto fields() { return std::tie(job, failure, ranks_not_started, bindings); }
};

struct RankJoined {
  int job = 0;
  int rank = 0;
  // As in pmix::RankStatus.
  int returns = 0;

  auto fields() { return std::tie(job, rank, returns); }
};

struct RankLeft {
  int job = 0;
  int rank = 0;

  auto fields() { return std::tie(job, rank); }
};

struct RankAborted {
  int job = 0;
  int rank = 0;
  int code = 0;
  std::string reason;

  auto fields() { return std::tie(job, rank, code, reason); }
};

struct RankExited {
  int job = 0;
  int rank = 0;
  // As waitpid gives it.
  int wait_status = 0;
  // Its stack trace, if it has crashed.
  std::string crash;

  auto fields() { return std::tie(job, rank, wait_status, crash); }
};

// Whether all of a node's ranks have been in a long wait since its last look. It is sent on a change.
struct NodeStalled {
  bool is_stalled = false;

  auto fields() { return std::tie(is_stalled); }
};

struct RankView {
  int job = 0;
  int rank = 0;
  // Empty for a rank that has shown no sign of MPI.
  std::string text;

  auto fields() { return std::tie(job, rank, text); }
};

// The sum of the ranks' pmix::Testimony.
struct Findings {
  std::uint32_t round = 0;
  int blocked_ranks = 0;
  bool holds_back = false;
  std::uint32_t signature = 0;
  std::uint32_t balance = 0;
  std::vector<std::uint32_t> connected_jobs;
  std::vector<RankView> views;

  auto fields() {
    return std::tie(round, blocked_ranks, holds_back, signature, balance, connected_jobs, views);
  }
};

// A node has killed processes that outlasted the ranks.
struct StragglersKilled {
  static auto fields() { return std::tie(); }
};

struct OutputSource {
  int job = 0;
  int rank = 0;
  int standard_file = 0;

  bool operator==(const OutputSource&) const = default;
  auto fields() { return std::tie(job, rank, standard_file); }
};

// A question, which is answered once the text has been written.
struct Output {
  OutputSource source;
  std::string text;

  auto fields() { return std::tie(source, text); }
};

// These four are the ranks' questions.
struct Spawn {
  std::vector<AppRequest> apps;
  // The name that the parent has published until it hears from the job. A failure goes there meanwhile.
  std::string report_key;

  auto fields() { return std::tie(apps, report_key); }
};

struct Publish {
  std::map<std::string, std::string> values;

  auto fields() { return std::tie(values); }
};

struct LookUp {
  std::string key;

  auto fields() { return std::tie(key); }
};

struct Unpublish {
  std::vector<std::string> keys;

  auto fields() { return std::tie(keys); }
};

using Message =
    std::variant<Answer, Setup, Leaving, Fence, Fetch, PrepareJob, StartJob, SignalJob, ForgetJob, Input,
                 Finish, NodeReady, NodesLost, StepDone, RankJoined, RankLeft, RankAborted, RankExited,
                 StragglersKilled, Output, Spawn, Publish, LookUp, Unpublish, Survey, NodeStalled, Findings>;

// Where an answer goes.
struct Sender {
  int node = 0;
  // The number that the asker has given its question, in the answer too.
  int question = 0;

  auto fields() { return std::tie(node, question); }
};

struct Envelope {
  Sender from;
  int to = 0;
  Message message;

  auto fields() { return std::tie(from, to, message); }
};

// A frame is its length, in this many bytes, and then an envelope. An empty one is a sign of life.
inline constexpr std::size_t frame_header_bytes = 4;
inline constexpr std::size_t longest_frame = 256 * MiB;

// These three throw past the limit, and decode() for any bytes that encode() does not give.
std::string encode(const Envelope& envelope);
std::size_t frame_length(std::string_view header);
Envelope decode(std::string_view body);

}  // namespace skua::launcher
