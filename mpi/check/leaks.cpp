#include "mpi/check/leaks.hpp"

#include <cstdio>
#include <map>

#include "mpi/check/check.hpp"
#include "mpi/check/courier.hpp"
#include "mpi/check/report.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/p2p/protocol.hpp"

namespace skua::check {
namespace {

using Noun = std::array<char, 30>;

// What one call on one rank has left.
struct Leak {
  MemoKind kind = MemoKind::leak;
  Noun noun{};
  Origin origin;
  Count handles = 0;
};

struct Total {
  int lowest_rank = 0;
  int ranks = 0;
  Count handles = 0;
};

struct State {
  OptionalMutex mutex;
  // One object may have several handles, as a communicator's group has.
  std::multimap<std::pair<std::string_view, HandleIndex>, Origin> held;
  std::map<std::pair<Origin, Noun>, Count> leaks;
};

State& state = *new State;

// These may be freed after MPI has ended, or not at all.
bool is_exempt(std::string_view noun, HandleIndex index) {
  return index < HandleTable::first_dynamic || noun == "info object" || noun == "error handler" ||
         (noun == "datatype" && Datatype::find(index)->is_permanent());
}

void add_leak(std::string_view name, const Origin& origin, Count handles) {
  Noun noun{};
  name.copy(noun.data(), noun.size() - 1);
  state.leaks[{origin, noun}] += handles;
}

}  // namespace

void handle_made(const char* noun, HandleIndex index) {
  UserCall* call = UserCall::current();
  if (call == nullptr || !is_checked(Topic::handles) || is_exempt(noun, index)) return;
  const Origin origin = Origin::of(*call);
  const Guard guard(state.mutex);
  state.held.emplace(std::pair(noun, index), origin);
}

void handle_freed(const char* noun, HandleIndex index) {
  const Guard guard(state.mutex);
  const auto [first, last] = state.held.equal_range({noun, index});
  if (first != last) state.held.erase(std::prev(last));
}

void count_leak(const char* noun, const Origin& origin) {
  const Guard guard(state.mutex);
  if (is_checked(Topic::handles)) add_leak(noun, origin, 1);
}

void count_held_handles() {
  const Guard guard(state.mutex);
  for (const auto& [handle, origin] : std::exchange(state.held, {})) add_leak(handle.first, origin, 1);
}

void send_leaks(Communicator& world) {
  if (world.rank() == 0) return;
  const Guard lane_guard(world.lane().mutex);
  const Guard guard(state.mutex);
  for (const auto& [source, handles] : std::exchange(state.leaks, {})) {
    const Leak leak{.noun = source.second, .origin = source.first, .handles = handles};
    Courier::of(world.lane()).send(world.group(), 0, std::as_bytes(std::span(&leak, 1)));
  }
}

void read_leak(std::span<const std::byte> memo) {
  const auto leak = p2p::decode<Leak>(memo);
  const Guard guard(state.mutex);
  add_leak(leak.noun.data(), leak.origin, leak.handles);
}

void print_leaks() {
  constexpr int most_lines = 20;
  const Guard guard(state.mutex);
  std::map<std::pair<Origin, Noun>, Total> totals;
  for (const auto& [source, handles] : std::exchange(state.leaks, {})) {
    auto on_any_rank = source;
    on_any_rank.first.rank = 0;
    Total& total = totals.try_emplace(on_any_rank, Total{source.first.rank}).first->second;
    ++total.ranks;
    total.handles += handles;
  }
  if (totals.empty()) return;

  std::string text = "Skua MPI: check: note: handles were never freed, which is not an error [handles]\n";
  int lines = 0;
  for (const auto& [source, total] : totals) {
    if (lines++ == most_lines) break;
    text +=
        concat("  rank ", total.lowest_rank, total.ranks > 1 ? concat(" and ", total.ranks - 1, " more") : "",
               ": ", source.first.describe(), " made ", total.handles, ' ', source.second.data(),
               total.handles > 1 ? "s\n" : "\n");
  }
  if (totals.size() > most_lines)
    text += concat("  and so did ", totals.size() - most_lines, " more calls\n");
  std::fputs(text.c_str(), stderr);
}

}  // namespace skua::check
