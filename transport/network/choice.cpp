#include "transport/network/choice.hpp"

#include <glob.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <mutex>
#include <vector>

#include "mpi/base/bundle.hpp"
#include "mpi/base/component.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"
#include "transport/network/interface.hpp"

namespace skua::transport::network {
namespace {

// The values of the parameter. Those from `ucx` on name components.
enum Setting : std::uint8_t { automatic, shm, ucx, ofi };
constexpr std::array<std::string_view, 4> names{"auto", "shm", "ucx", "ofi"};

struct Network {
  Setting name = automatic;
  std::vector<std::unique_ptr<Worker>> workers;
};

// Never destroyed: exit handlers and other threads may still call MPI.
Network& network = *new Network;
std::atomic<bool> has_opened = false;

constexpr std::uint8_t bit(Setting setting) { return 1U << setting; }

Setting setting() {
  const auto* found = std::ranges::find(names, *parameters().transport);
  if (found == names.end()) {
    fail(ErrorClass::other, "the parameter transport is \"", *parameters().transport,
         "\", but must be auto, shm, ucx or ofi");
  }
  return static_cast<Setting>(found - names.begin());
}

// UCX would find only TCP on Slingshot and Omni-Path, and is not the native way to EFA.
bool has_hardware_for_libfabric() {
  glob_t found{};
  const int status =
      glob("/sys/{class/cxi/cxi*,bus/pci/drivers/{efa,hfi1}/*:*}", GLOB_BRACE, nullptr, &found);
  globfree(&found);
  return status == 0;
}

// Returns why it cannot, or nothing.
std::string open(Setting name, int lanes) {
  // The libraries' threads inherit the mask, and so never take a signal meant for the program.
  const BlockedSignals blocked;
  const KeptSignalHandlers kept;
  const LoadedComponent component = load_component(concat("transport_", names[name]));
  std::string reason = component.reason;
  Network opened{name};
  while (reason.empty() && std::ssize(opened.workers) < lanes)
    opened.workers.push_back(component.as<Library>()->open_worker(reason));
  if (!reason.empty()) return concat(names[name], ": ", reason);
  network = std::move(opened);
  has_opened = true;
  return {};
}

}  // namespace

void Choices::add(const Choices& other) {
  settings |= other.settings;
  opened |= other.opened;
  unusable |= other.unusable;
}

void Choices::require_one_setting() const {
  if (std::has_single_bit(settings)) return;
  fail(ErrorClass::other, "the parameter transport is ", names[std::countr_zero(settings)],
       " on some ranks and ", names[std::bit_width(settings) - 1], " on others, but must be the same on all");
}

Choices choose(bool is_needed, int lanes) {
  const Setting asked = setting();
  Choices choices{.settings = bit(asked)};
  if (asked == shm && is_needed)
    fail(ErrorClass::other, "the parameter transport is shm, which does not reach the ranks on other hosts");
  if (asked < ucx && !is_needed) return choices;

  std::vector<Setting> candidates{asked};
  if (asked == automatic)
    candidates = has_hardware_for_libfabric() ? std::vector{ofi, ucx} : std::vector{ucx, ofi};
  std::string reasons;
  for (const Setting name : candidates) {
    const std::string reason = open(name, lanes);
    if (reason.empty()) {
      choices.opened = bit(name);
      return choices;
    }
    choices.unusable |= bit(name);
    reasons += (reasons.empty() ? "" : "; ") + reason;
  }
  fail(ErrorClass::other,
       asked == automatic ? "no network can be used to reach other hosts: " : "cannot use the transport ",
       reasons);
}

bool settle(const Choices& job, int lanes) {
  job.require_one_setting();
  if (std::has_single_bit(job.opened)) return false;
  const auto usable = static_cast<std::uint8_t>(job.opened & ~job.unusable);
  if (usable == 0) fail(ErrorClass::other, "some hosts can use only ucx and others only ofi");
  const auto name = static_cast<Setting>(std::countr_zero(usable));
  const std::string reason = name == network.name ? "" : open(name, lanes);
  if (!reason.empty()) fail(ErrorClass::other, "cannot use the only network that other hosts have, ", reason);
  return true;
}

void open_late(int lanes) {
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!is_open()) choose(true, lanes);
}

bool is_open() { return has_opened; }

bool carries_everything() { return setting() >= ucx; }

Worker* worker_of(int lane) {
  return is_open() && lane < std::ssize(network.workers) ? network.workers[lane].get() : nullptr;
}

// The network's name, and then each worker's address.
std::string own_address() {
  if (!is_open()) return {};
  std::vector<std::string> parts{std::string(names[network.name])};
  for (const std::unique_ptr<Worker>& worker : network.workers) parts.push_back(worker->address());
  return bundle(parts);
}

std::string address_on_lane(std::string_view process_address, int lane, std::string_view whose) {
  const std::vector<std::string> parts = unbundle(process_address);
  if (parts.empty()) fail(ErrorClass::other, whose, " cannot use any network");
  if (parts[0] != names[network.name]) {
    fail(ErrorClass::other, whose, " uses ", parts[0], " and this process ", names[network.name],
         "; give the parameter transport one value for both jobs");
  }
  return parts.at(1 + lane);
}

}  // namespace skua::transport::network
