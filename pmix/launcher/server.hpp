#pragma once

#include <string>

#include "pmix/launcher/environment.hpp"
#include "pmix/launcher/event_loop.hpp"
#include "pmix/launcher/plan.hpp"

namespace skua::launcher {

// What a job's ranks tell the launcher. Called on the event loop's thread.
class RankListener {
 public:
  virtual void rank_joined(int rank) = 0;
  virtual void rank_left(int rank) = 0;
  virtual void rank_aborted(int rank, int code, const std::string& reason) = 0;

 protected:
  ~RankListener() = default;
};

// Starts this process's PMIx server. It makes no files, so it needs no shutdown.
void start_pmix_server(const Topology& topology);

// A job that the server knows and admits the ranks of. It must live as long as the server.
class ServedJob {
 public:
  // A rank's news is posted to `loop` before that rank goes on.
  ServedJob(const JobPlan& plan, EventLoop& loop, RankListener& listener);
  ServedJob(const ServedJob&) = delete;
  ServedJob& operator=(const ServedJob&) = delete;

  // The variables that lead a rank to the server.
  Environment contact_variables(int rank) const;

  void tell(std::function<void(RankListener&)> news);

 private:
  std::string namespace_;
  EventLoop& loop_;
  RankListener& listener_;
};

}  // namespace skua::launcher
