#pragma once

#include "pmix/launcher/head/inquiry.hpp"
#include "pmix/launcher/head/job.hpp"
#include "pmix/launcher/head/names.hpp"
#include "pmix/launcher/node/node.hpp"

namespace skua::launcher {

// What mpirun alone does: it places the jobs, and judges what the nodes tell of them.
// A failure ends its own job. The jobs that are connected to it see that for themselves, and abort.
class Head {
 public:
  Head(EventLoop& loop, Tree& tree, Agents& agents, OutputCollector& output, const JobRequest& request,
       const Settings& settings);

  // Ends all jobs with `signal`, and waits only briefly for anything.
  void interrupt(const Failure& failure, int signal);
  // The same, once it has added what the ranks are doing to the message.
  void show_and_interrupt(const Failure& failure, int signal);
  void signal_ranks(int signal) const;
  void output_failed(int error);
  // Tells the failures, and exits with the status of the first.
  [[noreturn]] void exit_with_verdict();

 private:
  void follow_ranks();
  template <class News>
  void on_news_of_job(const std::function<void(Job&, const News&)>& handler);

  Inquiry::Callbacks inquiry_callbacks();

  void place_jobs();
  void spawn(const Spawn& order, Sender parent);
  std::vector<Host> free_slots(int parent_node) const;
  void step_done(Job& job, const StepDone& done, int node);
  void report_bindings(Job& job);
  void fail_to_start(Job& job, const Failure& failure);
  void nodes_lost(const NodesLost& loss);
  void retire(Job& job);

  void note_tolerance(std::uint64_t process);
  bool tolerates_deaths(const Job& job) const;
  void rank_exited(Job& job, const RankExited& news);
  void survive(const Failure& death);
  void survive(Job& job, const NodesLost& loss);

  void judge(Job& job, std::optional<Failure> failure);
  // False unless a parent still waits, with this key published, to hear from the job that it has spawned.
  bool report_to_parent(const std::string& key, const std::string& message) {
    return names_.replace(key, message);
  }
  void record(const Failure& failure);
  void end_jobs(int signal);
  void finish(int linger_milliseconds);

  EventLoop& loop_;
  Tree& tree_;
  OutputCollector& output_;
  const JobRequest& request_;
  Machines machines_;
  std::map<int, Job> jobs_;
  int last_job_ = 0;
  int first_size_ = 0;
  int first_universe_ = 0;
  Bulletin bulletin_{tree_, [this](std::uint64_t process) { note_tolerance(process); }};
  Names names_{tree_, bulletin_};

  // Whether all jobs have been told to end, or have.
  bool is_ending_ = false;
  bool interrupted_ = false;
  bool was_cut_short_ = false;
  bool has_lost_host_ = false;
  // That of the first failure.
  std::optional<int> status_;
  std::vector<std::string> untold_;
  // That of the first death that its job has outlived. It counts only if no rank gets through MPI_Finalize.
  std::optional<int> death_status_;
  bool has_finalized_rank_ = false;
  Event deadline_{loop_, [this] { finish(0); }};
  Event timeout_;
  Inquiry inquiry_;
  bool has_shown_crash_ = false;
};

}  // namespace skua::launcher
