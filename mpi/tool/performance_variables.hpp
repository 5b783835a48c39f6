#pragma once

#include <span>

#include "mpi/base/statistics.hpp"
#include "mpi/core/communicator.hpp"
#include "mpi/tool/interface.hpp"

namespace skua::p2p {
struct Matcher;
}

namespace skua::tool {

enum class VariableClass { level, high_water_mark, counter, aggregate };

struct PerformanceVariable {
  // A level is always running and cannot be written. Any other is a tool's own to start, stop and reset.
  bool is_level() const { return variable_class == VariableClass::level; }
  Binding binding() const { return queue != nullptr ? Binding::communicator : Binding::none; }

  std::string_view name;
  VariableClass variable_class;
  std::string_view description;
  // It shows either a statistic of the process or the length of a communicator's queue.
  Statistic statistic{};
  const Gauge& (*queue)(const p2p::Matcher&) = nullptr;
};

std::span<const PerformanceVariable> performance_variables();

// One handle's view of a variable. It starts stopped, and what is done to it affects no other.
class Measurement {
 public:
  // `comm` is for a variable that is bound to one.
  Measurement(const PerformanceVariable& variable, Communicator* comm);

  const PerformanceVariable& variable() const { return variable_; }

  void start();
  void stop();
  std::uint64_t read();
  void write(std::uint64_t value);
  // Returns the value before.
  std::uint64_t reset();

 private:
  void set_running(bool running);
  void require_writable() const;
  // Brings value_ up to date.
  void update();
  // Returns the peak since the last call.
  static std::uint64_t share_peak(Statistic statistic);

  const PerformanceVariable& variable_;
  Ref<Communicator> comm_;
  const Gauge* queue_ = nullptr;
  bool is_running_ = false;
  std::uint64_t value_ = 0;
  // The statistic's total at the last update, or for a high-water mark its level.
  std::uint64_t last_seen_ = 0;
};

using MeasuringSession = Registry<Measurement>;

inline auto& measuring_sessions() {
  return everlasting<Registry<MeasuringSession, ErrorClass::tool_invalid_session>>();
}

}  // namespace skua::tool
