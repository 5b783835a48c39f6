#include "mpi/tool/events.hpp"

#include <chrono>

namespace skua::tool {
namespace {

std::int64_t nanoseconds() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

constexpr Source all_sources[] = {
    {"process", "All threads of this process, timed by the clock of MPI_Wtime.", nanoseconds}};

auto& registrations() { return everlasting<Registry<Registration>>(); }

// A callback may free registrations, its own too.
bool exists(HandleId id) { return registrations().all().contains(id); }

}  // namespace

std::span<const EventType> event_types() {
  auto& types = everlasting<std::vector<EventType>>();
  if (!types.empty()) return types;
  const Enumeration message{"message", {"source", "tag"}};
  const Enumeration sender{"sender", {"process", "unexpected_bytes"}};
  const Enumeration communicator{"communicator", {"context", "size", "rank"}};
  types = {{"p2p_unexpected_queued", Binding::communicator, "A message arrived before its receive.", message},
           {"p2p_unexpected_received", Binding::communicator, "A receive took such a message.", message},
           {"p2p_sender_paused", Binding::none,
            "A sender was held back because unexpected_limit was reached.", sender},
           {"p2p_sender_resumed", Binding::none, "That sender was let go on.", sender},
           {"comm_created", Binding::none, "A communicator was made. Its context is the same on all members.",
            communicator},
           {"comm_freed", Binding::none, "A freed communicator's last use has ended.", communicator}};
  return types;
}

std::span<const Source> sources() { return all_sources; }

HandleId Registration::add(const EventType& type, const Communicator* comm) {
  event_listener = dispatch;
  return registrations().add({type, comm != nullptr ? comm->context(Traffic::user) : 0});
}

Registration& Registration::at(HandleId id) { return registrations().at(id); }

void Registration::remove(HandleId id) {
  const auto& callbacks = at(id).callbacks_;
  report_dropped(id, callbacks.empty() ? nullptr : callbacks.begin()->second.user_data);
  registrations().all().erase(id);
  if (registrations().all().empty()) event_listener = nullptr;
}

void Registration::remove_all() {
  event_listener = nullptr;
  registrations() = {};
}

void Registration::dispatch(Event event, ContextId context, EventElements elements) {
  const Lock lock;
  const EventType& type = event_types()[static_cast<std::size_t>(event)];
  std::vector<HandleId> interested;
  for (const auto& [id, registration] : registrations().all()) {
    if (registration.type_ == &type && registration.context_ == context) interested.push_back(id);
  }
  if (interested.empty()) return;
  const HandleId occurrence =
      occurrences().add({std::span(elements).first(type.elements.items.size()), nanoseconds(), 0});
  for (const HandleId id : interested) {
    if (exists(id)) deliver(id, occurrence);
  }
  occurrences().take(occurrence);
}

void Registration::deliver(HandleId id, HandleId occurrence) {
  Registration& registration = at(id);
  const auto fit = registration.callbacks_.lower_bound(callback_safety());
  if (fit == registration.callbacks_.end()) {
    if (!registration.callbacks_.empty()) ++registration.dropped_;
    return;
  }
  const Callback callback = fit->second;
  report_dropped(id, callback.user_data);
  if (exists(id)) callback.function(occurrence, id, callback_safety(), callback.user_data);
}

void Registration::report_dropped(HandleId id, void* user_data) {
  Registration& registration = at(id);
  const auto handler = registration.on_dropped;
  if (registration.dropped_ == 0 || !handler) return;
  handler(std::exchange(registration.dropped_, 0), id, callback_safety(), user_data);
}

}  // namespace skua::tool
