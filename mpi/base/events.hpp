#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// What a tool may ask to be told as it happens. mpi/tool/events.cpp describes each event and its elements.
namespace skua {

enum class Event : std::uint8_t {
  unexpected_queued,
  unexpected_received,
  sender_paused,
  sender_resumed,
  communicator_created,
  communicator_freed,
};

using EventElements = std::array<std::int64_t, 3>;

// Null unless a tool has registered for some event.
[[gnu::visibility(
    "hidden")]] inline std::atomic<void (*)(Event, std::uint64_t, EventElements)> event_listener;

// `context` is that of the messages, for an event that belongs to a communicator. Any lock may be held.
template <class... Elements>
void notify(Event event, std::uint64_t context, Elements... elements) {
  if (const auto listener = event_listener.load(std::memory_order_relaxed)) [[unlikely]] {
    listener(event, context, {static_cast<std::int64_t>(elements)...});
  }
}

}  // namespace skua
