#include "mpi/profile/recorder.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <ctime>

#include "mpi/core/request.hpp"
#include "mpi/core/runtime.hpp"
#include "transport/processes.hpp"

namespace skua::profile {
namespace {

std::uint64_t read_clock(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::uint64_t{1'000'000'000} + time.tv_nsec;
}

Activity activity_of(const UserCall& call) {
  const std::string_view name = call.name;
  for (const char* start : {"MPI_Wait", "MPI_Test", "MPI_Recv", "MPI_Mrecv", "MPI_Sendrecv", "MPI_Probe",
                            "MPI_Iprobe", "MPI_Mprobe", "MPI_Improbe", "MPI_Parrived", "MPI_Barrier",
                            "MPI_Win_fence", "MPI_Win_wait", "MPI_Win_test", "MPI_Win_lock"}) {
    if (name.starts_with(start) && !call.gives_request && name != "MPI_Test_cancelled")
      return Activity::waiting;
  }
  const bool is_collective = call.chapter == "collectives" || call.chapter == "neighbourhood";
  return is_collective ? Activity::collective : Activity::other;
}

// MPI_Sendrecv_replace sends the buffer that it receives in. A partitioned send gives one partition's size.
const Buffer* sent_by(const UserCall& call) {
  if (call.destination == proc_null || call.chapter == "partitioned") return nullptr;
  if (call.outgoing) return &*call.outgoing;
  return call.incoming && call.destination != undefined ? &*call.incoming : nullptr;
}

void charge(Cost& cost, std::uint64_t time, std::uint64_t bytes) {
  cost += {.calls = 1, .time = time, .bytes = bytes, .longest_call = time};
}

void add_library_figures(Totals& totals) {
  totals[Path::device_ipc] = total(Statistic::device_mapped_bytes);
  totals[Path::device_download] = total(Statistic::device_download_bytes);
  totals[Path::device_upload] = total(Statistic::device_upload_bytes);
  totals[Path::device_network] = total(Statistic::network_device_bytes);
  totals[Path::network] = total(Statistic::network_bytes);
  totals[Path::eager] = total(Statistic::eager_bytes);
  totals[Path::rendezvous] = total(Statistic::rendezvous_bytes);
}

}  // namespace

Transfer::Transfer(const Buffer& data, const Communicator* comm, int destination, bool is_collective)
    : bytes(data.bytes()), is_collective(is_collective), is_from_device(data.device != nullptr) {
  if (comm == nullptr || destination < 0 || destination >= comm->remote_size()) return;
  rank = runtime::job_group().rank_of(comm->remote_group().process(destination));
}

Recorder::Recorder(std::size_t most_events)
    : began_(read_clock()),
      cpu_time_before_(read_clock(CLOCK_PROCESS_CPUTIME_ID)),
      accounted_(began_),
      figures_{.rank = runtime::self(), .began = read_clock(CLOCK_REALTIME)},
      most_events_(most_events) {
  // Open calls point into it.
  communicators_.reserve(most_communicators + 1);
}

std::uint32_t Recorder::number_of(const check::Site& site, const UserCall& call) {
  if (const auto known = site_numbers_.find(&site); known != site_numbers_.end()) return known->second;
  const bool has_place = sites_.size() < most_sites && !site.module.empty();
  const Account account =
      has_place ? Account{call.name, site.module, site.origin.offset} : Account{call.name};
  auto same = has_place ? sites_.end() : std::ranges::find(sites_, account, &Site::account);
  if (same == sites_.end()) same = sites_.insert(same, {account, activity_of(call)});
  return site_numbers_[&site] = same - sites_.begin();
}

Cost* Recorder::cost_of(const Communicator* comm) {
  if (comm == nullptr) return nullptr;
  const auto size = static_cast<std::uint64_t>(comm->size());
  for (auto& [account, cost] : communicators_) {
    if ((account.number == size && account.name == comm->name) || account.number == 0) return &cost;
  }
  const bool has_room = communicators_.size() < most_communicators;
  return &communicators_.emplace_back(has_room ? Account{comm->name, {}, size} : Account{}, Cost{}).second;
}

Recorder::OpenCall* Recorder::find_open(const UserCall* call) {
  for (OpenCall& open : open_) {
    if (open.call == call) return &open;
  }
  return nullptr;
}

// While several threads are in MPI, the time counts once, for the latest call.
void Recorder::pass_time(std::uint64_t now) {
  if (!open_.empty())
    figures_.activities.at(static_cast<std::size_t>(sites_[open_.back().site].activity)) += now - accounted_;
  accounted_ = now;
}

void Recorder::begin(UserCall& call) noexcept {
  const check::Site& place = check::Site::of(call);
  std::vector<Transfer> transfers;
  if (const Buffer* data = sent_by(call)) transfers.emplace_back(*data, call.comm, call.destination, false);
  const Guard guard(mutex_);
  if (has_stopped_) return;
  const std::uint32_t site = number_of(place, call);
  Cost* communicator = cost_of(call.comm);
  const std::uint64_t now = read_clock();
  pass_time(now);
  open_.push_back({&call, site, communicator, now, std::move(transfers)});
}

void Recorder::add(const Transfer& transfer) {
  const Guard guard(mutex_);
  if (OpenCall* open = find_open(UserCall::current())) open->transfers.push_back(transfer);
}

void Recorder::restart(const Request& request) {
  const Guard guard(mutex_);
  OpenCall* open = find_open(UserCall::current());
  const auto kept = persistent_.find(request.index());
  if (open == nullptr || kept == persistent_.end()) return;
  open->transfers.insert(open->transfers.end(), kept->second.begin(), kept->second.end());
}

// The error handler may never return.
void Recorder::fail(UserCall& call, ErrorClass /*error_class*/) noexcept {
  const Guard guard(mutex_);
  if (OpenCall* open = find_open(&call)) {
    open->transfers.clear();
    close(*open, read_clock());
  }
}

void Recorder::end(UserCall& call) noexcept {
  const Guard guard(mutex_);
  OpenCall* open = find_open(&call);
  if (open == nullptr) return;
  if (call.request != nullptr && call.request->is_persistent())
    persistent_[call.request->index()] = std::exchange(open->transfers, {});
  close(*open, read_clock());
}

void Recorder::close(OpenCall& open, std::uint64_t now) {
  pass_time(now);
  std::uint64_t bytes = 0;
  for (const Transfer& transfer : open.transfers) {
    count(transfer);
    bytes += transfer.bytes;
  }
  const std::uint64_t time = now - open.start;
  charge(sites_[open.site].cost, time, bytes);
  if (open.communicator != nullptr) charge(*open.communicator, time, bytes);
  if (timeline_.events.size() < most_events_) {
    thread_local const pid_t thread = gettid();
    timeline_.events.push_back({open.start - began_, time, bytes, open.site, thread});
  } else {
    ++timeline_.left_out;
  }
  open_.erase(open_.begin() + (&open - open_.data()));
}

void Recorder::count(const Transfer& transfer) {
  const Volume volume{1, transfer.bytes};
  (transfer.is_collective ? totals_.collective_sizes
                          : totals_.message_sizes)[std::bit_width(transfer.bytes)] += volume;
  if (transfer.is_from_device) totals_[Path::from_device] += transfer.bytes;
  if (transfer.rank == undefined) return;
  sent_to_[transfer.rank] += volume;
  if (transfer.is_from_device) return;
  const bool is_near = transport::process(transfer.rank).is_on_this_node();
  totals_[is_near ? Path::host_within_node : Path::host_between_nodes] += transfer.bytes;
}

Results Recorder::stop() {
  const Guard guard(mutex_);
  has_stopped_ = true;
  const std::uint64_t now = read_clock();
  while (!open_.empty()) close(open_.back(), now);

  Results results{.totals = totals_};
  add_library_figures(results.totals);
  for (const Site& site : sites_) {
    results.sites[site.account] += site.cost;
    results.functions[{site.account.name}] += site.cost;
  }
  results.communicators.insert(communicators_.begin(), communicators_.end());
  const int rank = runtime::job().rank;
  for (Costs* costs : {&results.functions, &results.sites, &results.communicators}) {
    for (auto& [account, cost] : *costs) {
      cost.worst_time = cost.time;
      cost.worst_rank = rank;
    }
  }

  const int block = ranks_per_block(runtime::job().size);
  for (const auto& [to, volume] : sent_to_) {
    results.cells[{rank / block, to / block}] += volume;
    results.pairs.push_back({rank, to, volume});
    figures_.sent += volume;
  }
  results.keep_heaviest_pairs();

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  figures_.elapsed = now - began_;
  figures_.cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_time_before_;
  figures_.peak_memory = usage.ru_maxrss * KiB;
  figures_.counts = counters_.read();
  results.ranks = {figures_};
  results.hosts = {pmix::host_of(rank)};
  return results;
}

Timeline Recorder::take_timeline() {
  const Guard guard(mutex_);
  for (const Site& site : sites_) timeline_.sites.push_back(site.account);
  return std::move(timeline_);
}

}  // namespace skua::profile
