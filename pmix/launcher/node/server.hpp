#pragma once

#include <string>

#include "pmix/launcher/placement/topology.hpp"
#include "pmix/launcher/system/event_loop.hpp"
#include "pmix/launcher/tree/messages.hpp"

namespace skua::launcher {

// What ranks tell and ask their host. `name` is a job's PMIx namespace.
class RankListener {
 public:
  virtual void joined(int job, int rank) = 0;
  virtual void tell_head(const Message& news) = 0;
  virtual void ask_head(const Message& question, Reply reply) = 0;
  virtual void fence(const std::string& name, Fence fence, Reply reply) = 0;
  virtual void fetch(const std::string& name, Fetch fetch, Reply reply) = 0;

 protected:
  ~RankListener() = default;
};

// Starts this process's PMIx server. It makes no files, so it needs no shutdown.
void start_pmix_server(const Topology& topology, const std::string& host_name);
// From now on a rank's news is posted to `loop`, for `listener`, before that rank goes on.
void pass_news_to(EventLoop& loop, RankListener& listener);

// A new namespace, which ends in a secret.
std::string new_job_name();

// While this lives, the server knows a job and admits its ranks.
class ServedJob {
 public:
  ServedJob(const PrepareJob& job, int host);
  ~ServedJob();
  ServedJob(const ServedJob&) = delete;
  ServedJob& operator=(const ServedJob&) = delete;

  // The variables that lead a rank to the server.
  Environment contact_variables(int rank) const;
  // Gives what a rank of this host has committed, once it has committed anything.
  void read_commits(int rank, Reply reply) const;

 private:
  std::string namespace_;
};

}  // namespace skua::launcher
