// A rank that does only the start-up part of MPI. Its arguments are steps, and "2:exit=3" is for rank 2
// alone.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <span>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/client/job.hpp"

namespace {

using namespace skua;

// Each card differs in length, and holds the id of the process that gave it.
void exchange_cards() {
  const pmix::Job& job = pmix::join();
  const std::string card = concat(std::string(job.rank, '0'), getpid());
  std::string ids;
  pmix::post("card", card);
  pmix::barrier(false);
  for (int rank = 0; rank < job.size; ++rank) ids += concat(' ', *parse_integer(pmix::fetch(rank, "card")));
  std::printf("%d %d%s\n", job.rank, getpid(), ids.c_str());
}

void describe() {
  const pmix::Job& job = pmix::join();
  std::printf("rank %d of %d, %zu local, app %d\n", job.rank, job.size, job.local_ranks.size(),
              job.app_number);
}

void print_hosts() {
  std::string hosts;
  for (int rank = 0; rank < pmix::join().size; ++rank) hosts += ' ' + pmix::host_of(rank);
  std::puts(hosts.c_str() + 1);
}

void print_host(int rank) {
  pmix::join();
  std::puts(pmix::host_of(rank).c_str());
}

void print_peak_kibibytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  status >> word;
  std::puts(word.c_str());
}

// The signal stays pending only if no other thread takes it.
void wait_for_own_signal() {
  sigset_t wanted{};
  sigaddset(&wanted, SIGUSR1);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGUSR1);
  std::printf("got %d\n", sigwaitinfo(&wanted, nullptr));
}

void take_step(const std::string& step, const std::string& value) {
  const int number = static_cast<int>(parse_integer(value).value_or(0));
  if (step == "join") pmix::join();
  if (step == "describe") describe();
  if (step == "hosts") print_hosts();
  if (step == "host") print_host(number);
  if (step == "memory") print_peak_kibibytes();
  if (step == "name") std::puts(pmix::join().name.c_str());
  if (step == "exchange") exchange_cards();
  if (step == "leave") pmix::leave();
  if (step == "abort") pmix::abort_job(number, "the probe gives up");
  if (step == "exit") std::exit(number);
  if (step == "raise") std::raise(number);
  if (step == "print") std::puts(value.c_str());
  if (step == "sigwait") wait_for_own_signal();
  if (step == "hang") pause();
  // NOLINTNEXTLINE(bugprone-command-processor): running a command is the point.
  if (step == "run" && std::system(value.c_str()) != 0) std::exit(1);
}

}  // namespace

int main(int count, char** arguments) {
  const std::string own_prefix = environment_value("PMIX_RANK").value_or("0") + ':';
  try {
    for (std::string step : std::span(arguments + 1, count - 1)) {
      if (step.starts_with(own_prefix)) step.erase(0, own_prefix.size());
      const std::size_t equals = step.find('=');
      take_step(step.substr(0, equals), step.substr(equals + 1));
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
