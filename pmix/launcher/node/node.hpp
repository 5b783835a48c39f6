#pragma once

#include "pmix/launcher/node/exchange.hpp"
#include "pmix/launcher/node/input.hpp"
#include "pmix/launcher/node/lookout.hpp"

namespace skua::launcher {

// What is settled before a node starts anything.
struct Ground {
  const Setup& setup;
  // What this process was started with, and what its ranks start from.
  const Environment& own_environment;
  const Environment& inherited;
  const Inheritance& inheritance;
  // Set if ranks cannot start in mpirun's folder.
  std::optional<Failure> folder_failure;
};

// What every host does, mpirun's too: it starts, serves and signals its ranks as the head says, and tells the
// head what they do. It judges nothing.
class Node final : RankListener {
 public:
  // Starts the PMIx server. `on_done` is called once nothing is left of the job, here or below.
  Node(EventLoop& loop, Tree& tree, Agents& agents, OutputCollector& output, const Ground& ground,
       Task on_done);

  void signal_ranks(int signal) const;
  bool is_done() const { return stage_ == Stage::done; }
  // Kills all below this process and exits.
  [[noreturn]] void abandon() const;

 private:
  // After a Finish, the node goes through these in order.
  enum class Stage { running, lingering, awaiting_children, draining, awaiting_agents, ending_agents, done };

  void joined(int job, int rank) override;
  void tell_head(const Message& news) override { tree_.send(root_node, news); }
  void ask_head(const Message& question, Reply reply) override { tree_.ask(root_node, question, reply); }
  void fence(const std::string& name, Fence fence, Reply reply) override;
  void fetch(const std::string& name, Fetch fetch, Reply reply) override;
  const Share* find_share(const std::string& name) const;

  void prepare(const PrepareJob& order);
  void check_ground(const Share& share) const;
  void start(Share& share);
  void adopt_singleton(const Share& share);
  void collect_children();

  void finish(const Finish& order);
  bool has_stragglers() const;
  void limit_stage();
  void end_stage(Stage stage);

  EventLoop& loop_;
  Tree& tree_;
  Agents& agents_;
  OutputCollector& output_;
  const Ground& ground_;
  Task on_done_;
  Topology topology_ = Topology::of_this_machine(ground_.setup.settings.placement.names_a_cache());
  // Set if --cpu-set does not fit this host, which matters only if it gets ranks.
  std::optional<Failure> cpu_failure_;
  Shares shares_;
  Exchange exchange_{loop_, tree_, shares_};
  InputFeed input_{loop_, tree_};
  Lookout lookout_{loop_, tree_, shares_, ground_.setup.settings.look_milliseconds};
  Stage stage_ = Stage::running;
  bool hurried_ = false;
  std::optional<Event> singleton_;
  Event child_exited_{loop_, Event::Signal{SIGCHLD}, [this] { collect_children(); }};
  Event deadline_{loop_, [this] { end_stage(stage_); }};
};

// How long a job that was told to end waits for the reader of its output.
inline constexpr Milliseconds patience_with_reader(300);

}  // namespace skua::launcher
