#pragma once

#include <set>

#include "pmix/launcher/head/job.hpp"

namespace skua::launcher {

// The head's search for a deadlock. While all nodes say that their ranks stall, it asks the ranks in rounds,
// each of which starts when the last has ended. If every rank is blocked in several rounds, has done nothing
// in between, and nothing is on its way, then all were blocked at one moment and have since polled in vain.
class Inquiry {
 public:
  // A line for each group of ranks that do the same, each after a newline. Empty for a job without MPI.
  using ViewHandler = std::function<void(const std::string& view)>;

  struct Callbacks {
    // False while news from the head may still free a rank.
    std::function<bool()> may_judge;
    ViewHandler on_deadlock;
    Task on_limit_lifted;
  };

  // The nodes look, and the rounds follow one another, this many times within the parameter deadlock_wait.
  static constexpr int steps_to_verdict = 5;

  Inquiry(EventLoop& loop, Tree& tree, const std::map<int, Job>& jobs, int milliseconds_between_rounds,
          Callbacks callbacks);

  // Its ranks are not outsiders to those that they connect to, even once it is over.
  void admit(const Job& job);
  // Ends the search, and shows what the ranks are doing.
  void take_view(ViewHandler done);
  bool is_taking_view() const { return static_cast<bool>(on_view_); }

 private:
  std::set<int> nodes_with_ranks() const;
  void consider();
  void start_round(bool wants_description);
  void add(const Findings& findings, int node);
  void end_round();
  bool finds_all_blocked() const;

  Tree& tree_;
  const std::map<int, Job>& jobs_;
  Milliseconds time_between_rounds_;
  Callbacks callbacks_;
  std::set<std::uint32_t> own_jobs_;
  std::set<int> stalled_nodes_;
  bool is_limit_lifted_ = false;
  ViewHandler on_view_;

  // The present round's, added up.
  Findings findings_;
  std::set<int> awaited_nodes_;
  // How many rounds in a row have found all ranks blocked, with this signature.
  int equal_rounds_ = 0;
  std::uint32_t signature_ = 0;
  Event next_round_;
  Event deadline_;
};

}  // namespace skua::launcher
