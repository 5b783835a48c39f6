#pragma once

#include <functional>
#include <span>

#include "mpi/base/events.hpp"
#include "mpi/core/communicator.hpp"
#include "mpi/tool/interface.hpp"

namespace skua::tool {

struct EventType {
  std::string_view name;
  Binding binding;
  std::string_view description;
  // Each is an MPI_Count.
  Enumeration elements;
};

// In the order of Event.
std::span<const EventType> event_types();

struct Source {
  static constexpr std::int64_t ticks_per_second = 1'000'000'000;

  std::string_view name;
  std::string_view description;
  std::int64_t (*now)();
};

std::span<const Source> sources();

// An event while its callbacks run.
struct Occurrence {
  std::span<const std::int64_t> elements;
  std::int64_t timestamp;
  int source;
};

// What a callback must be fit for. Each level includes those before it.
enum class Safety { none, mpi_restricted, thread_safe, async_signal_safe };

// Callbacks run in the middle of an MPI call, with the library's locks held.
inline Safety callback_safety() { return threads_enabled ? Safety::thread_safe : Safety::mpi_restricted; }

// A tool's interest in one type of event. Callbacks run at once, one at a time, in the thread of the event.
class Registration {
 public:
  struct Callback {
    std::function<void(HandleId occurrence, HandleId registration, Safety, void* user_data)> function;
    void* user_data;
  };

  // `comm` is for an event that is bound to one.
  static HandleId add(const EventType& type, const Communicator* comm);
  static Registration& at(HandleId id);
  // No callback of the registration runs after this.
  static void remove(HandleId id);
  static void remove_all();

  void set_callback(Safety safety, Callback callback) { callbacks_[safety] = std::move(callback); }
  void remove_callback(Safety safety) { callbacks_.erase(safety); }
  bool has_callback(Safety safety) const { return callbacks_.contains(safety); }

  // Hears how many events no callback was safe enough for: before the next that one is, and at the end.
  std::function<void(std::int64_t count, HandleId registration, Safety, void* user_data)> on_dropped;

 private:
  Registration(const EventType& type, ContextId context) : type_(&type), context_(context) {}

  static void dispatch(Event event, ContextId context, EventElements elements);
  static void deliver(HandleId id, HandleId occurrence);
  static void report_dropped(HandleId id, void* user_data);

  const EventType* type_;
  ContextId context_;
  std::map<Safety, Callback> callbacks_;
  std::int64_t dropped_ = 0;
};

inline auto& occurrences() { return everlasting<Registry<Occurrence>>(); }

}  // namespace skua::tool
