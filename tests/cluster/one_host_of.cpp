// one_host_of RANKS COMMAND...: runs the command as rank 0 of a job that has 128 ranks on each host. The job
// is described to PMIx as mpirun does it, but no other rank or host exists.

#include <spawn.h>
#include <sys/wait.h>

#include <cstdio>

#include "mpi/base/process.hpp"
#include "mpi/base/text.hpp"
#include "pmix/launcher/node/server.hpp"

namespace {

using namespace skua;
using namespace skua::launcher;

constexpr int ranks_per_host = 128;

struct Deaf final : RankListener {
  void joined(int /*job*/, int /*rank*/) override {}
  void tell_head(const Message& /*news*/) override {}
  void ask_head(const Message& /*question*/, Reply /*reply*/) override {}
  void fence(const std::string& /*name*/, Fence /*fence*/, Reply /*reply*/) override {}
  void fetch(const std::string& /*name*/, Fetch /*fetch*/, Reply /*reply*/) override {}
};

Layout layout_of(int ranks) {
  Layout layout{.app_ends = {ranks}, .universe_size = ranks};
  for (int rank = 0; rank < ranks; ++rank) {
    if (rank % ranks_per_host == 0) layout.host_names.push_back(concat("node", rank / ranks_per_host));
    layout.host_of_rank.push_back(rank / ranks_per_host);
  }
  return layout;
}

}  // namespace

int main(int count, char** words) {
  if (count < 3) return 1;
  const Topology topology = Topology::synthetic("core:1 pu:1");
  start_pmix_server(topology, "node0");
  EventLoop loop;
  Deaf listener;
  pass_news_to(loop, listener);
  const ServedJob job({.name = new_job_name(), .layout = layout_of(std::stoi(words[1]))}, 0);
  Environment environment = parse_environment(environ);
  override_with(environment, job.contact_variables(0));
  const std::vector<std::string> entries = environment_entries(environment);
  pid_t rank = 0;
  int status = 1;
  if (posix_spawn(&rank, words[2], nullptr, nullptr, words + 2, c_strings(entries).data()) == 0)
    waitpid(rank, &status, 0);
  // As in mpirun, the server's thread is still running.
  _exit(status == 0 ? 0 : 1);
}
