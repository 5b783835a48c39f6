#pragma once

#include <unordered_map>

#include "mpi/base/handle_table.hpp"
#include "mpi/base/threading.hpp"
#include "mpi/check/origin.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/profile/results.hpp"

namespace skua::profile {

// Data that a call gives to MPI.
struct Transfer {
  Transfer(const Buffer& data, const Communicator* comm, int destination, bool is_collective);

  std::uint64_t bytes;
  // In the job, or `undefined`.
  int rank = undefined;
  bool is_collective;
  bool is_from_device;
};

// Measures this rank's calls.
class Recorder final : public Observer {
 public:
  explicit Recorder(std::size_t most_events);

  // These add to this thread's current call.
  void add(const Transfer& transfer);
  void restart(const Request& request);

  // Ends the calls in progress, such as MPI_Finalize, and records no more.
  Results stop();
  Timeline take_timeline();

 private:
  struct Site {
    Account account;
    Activity activity;
    Cost cost;
  };

  struct OpenCall {
    const UserCall* call;
    std::uint32_t site;
    Cost* communicator;
    std::uint64_t start;
    std::vector<Transfer> transfers;
  };

  void begin(UserCall& call) noexcept override;
  void fail(UserCall& call, ErrorClass error_class) noexcept override;
  void end(UserCall& call) noexcept override;

  std::uint32_t number_of(const check::Site& site, const UserCall& call);
  Cost* cost_of(const Communicator* comm);
  OpenCall* find_open(const UserCall* call);
  void close(OpenCall& open, std::uint64_t now);
  void count(const Transfer& transfer);
  void pass_time(std::uint64_t now);

  OptionalMutex mutex_;
  bool has_stopped_ = false;
  std::uint64_t began_;
  std::uint64_t cpu_time_before_;
  // Up to when the time has been given to an activity.
  std::uint64_t accounted_;

  std::vector<Site> sites_;
  std::unordered_map<const check::Site*, std::uint32_t> site_numbers_;
  std::vector<std::pair<Account, Cost>> communicators_;
  // Those of all threads, oldest first.
  std::vector<OpenCall> open_;
  // What each persistent request sends when it is started.
  std::unordered_map<HandleIndex, std::vector<Transfer>> persistent_;
  std::unordered_map<int, Volume> sent_to_;
  Totals totals_;
  RankFigures figures_;
  HardwareCounters counters_;
  std::size_t most_events_;
  Timeline timeline_;
};

}  // namespace skua::profile
