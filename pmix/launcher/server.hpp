#pragma once

#include <string>

#include "pmix/launcher/environment.hpp"
#include "pmix/launcher/event_loop.hpp"
#include "pmix/launcher/name_table.hpp"
#include "pmix/launcher/plan.hpp"

namespace skua::launcher {

struct SpawnRequest {
  std::vector<AppRequest> apps;
  // The name that the parent has published until it hears from the job. A failure goes there meanwhile.
  std::string report_key;
};

// What ranks tell the launcher. Jobs are numbered from 1.
class RankListener {
 public:
  virtual void rank_joined(int job, int rank) = 0;
  virtual void rank_left(int job, int rank) = 0;
  virtual void rank_aborted(int job, int rank, int code, const std::string& reason) = 0;
  // False if the job cannot be started.
  virtual bool spawn(const SpawnRequest& request) = 0;

 protected:
  ~RankListener() = default;
};

// Starts this process's PMIx server. It makes no files, so it needs no shutdown.
void start_pmix_server(const Topology& topology);
// From now on a rank's news is posted to `loop`, for `listener`, before that rank goes on.
void pass_news_to(EventLoop& loop, RankListener& listener);
NameTable& published_names();

// While this lives, the server knows a job and admits its ranks.
class ServedJob {
 public:
  ServedJob(int number, const JobPlan& plan);
  ~ServedJob();
  ServedJob(const ServedJob&) = delete;
  ServedJob& operator=(const ServedJob&) = delete;

  // The variables that lead a rank to the server.
  Environment contact_variables(int rank) const;

 private:
  std::string namespace_;
};

}  // namespace skua::launcher
