#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "mpi/base/list.hpp"
#include "mpi/base/odds.hpp"
#include "mpi/base/statistics.hpp"
#include "mpi/core/constants.hpp"

namespace skua::p2p {

// What messages and receives are matched by. Those of a receive may be wildcards.
struct Selector {
  int source;
  int tag;

  // Which parts are wildcards, from 0 to 3.
  unsigned shape() const { return (source == any_source ? 1U : 0U) | (tag == any_tag ? 2U : 0U); }
  Selector with_wildcards(unsigned shape) const {
    return {(shape & 1U) != 0 ? any_source : source, (shape & 2U) != 0 ? any_tag : tag};
  }
  bool accepts(const Selector& message) const {
    if (std::bit_cast<std::uint64_t>(*this) == std::bit_cast<std::uint64_t>(message)) [[likely]]
      return true;
    return (source == message.source || source == any_source) && (tag == message.tag || tag == any_tag);
  }

  auto operator<=>(const Selector&) const = default;
};

template <class Entry>
struct Queued : Linked<Entry> {
  Selector selector;
  std::uint64_t sequence;
};

// Receives that wait for a message, or messages that wait for a receive, oldest first. Most searches end at
// the front, so this is a plain list until walking it has cost as much as building an index would.
template <class Entry>
class MatchQueue {
 public:
  // The most that the index takes for an entry: a tree node for each shape but the one that accepts anything.
  static constexpr std::size_t index_bytes_per_entry = 3 * 64;

  bool empty() const { return entries_.empty(); }
  const Gauge& size() const { return size_; }
  Entry* first() const { return entries_.first(); }
  Entry* last() const { return entries_.last(); }
  std::uint64_t next_sequence() const { return next_sequence_; }

  void push(Entry& entry) {
    entry.sequence = next_sequence_++;
    entries_.push_back(entry);
    ++size_;
    if (rarely(index_ != nullptr)) add_to_index(entry);
  }

  void erase(Entry& entry) {
    entries_.erase(entry);
    --size_;
    if (rarely(index_ != nullptr)) remove_from_index(entry);
  }

  void erase_first() {
    Entry& entry = entries_.pop_front();
    --size_;
    if (rarely(index_ != nullptr)) remove_from_index(entry);
  }

  // Looks from both ends at once, since programs cancel the oldest or the newest first.
  template <class Matches>
  Entry* find_from_ends(Matches matches) const {
    for (Entry *early = first(), *late = last(); early != nullptr;
         early = early->next, late = late->previous) {
      if (matches(*early)) return early;
      if (matches(*late)) return late;
      if (early == late || early->next == late) break;
    }
    return nullptr;
  }

  // In a queue of receives: the oldest that accepts the message.
  Entry* find_receive(const Selector& message) {
    Entry* oldest = first();
    if (oldest == nullptr || oldest->selector.accepts(message)) [[likely]]
      return oldest;
    return search_receives(message);
  }

  // In a queue of messages: the oldest that the receive accepts.
  Entry* find_message(const Selector& receive) {
    Entry* oldest = first();
    if (oldest == nullptr || receive.accepts(oldest->selector)) [[likely]]
      return oldest;
    return search_messages(receive);
  }

 private:
  static constexpr unsigned shapes = 4;

  // Has each entry under its selector with the wildcards of each shape that has been searched for.
  struct Index {
    std::map<std::pair<Selector, std::uint64_t>, Entry*> entries;
    unsigned shapes_listed = 0;
    bool has_wildcards = false;
  };

  [[gnu::noinline]] Entry* search_receives(const Selector& message) {
    if (!is_indexed(0)) return walk([&](const Entry& entry) { return entry.selector.accepts(message); });
    Entry* oldest = look_up(message);
    for (unsigned shape = 1; index_->has_wildcards && shape < shapes; ++shape) {
      Entry* other = look_up(message.with_wildcards(shape));
      if (other != nullptr && (oldest == nullptr || other->sequence < oldest->sequence)) oldest = other;
    }
    return oldest;
  }

  [[gnu::noinline]] Entry* search_messages(const Selector& receive) {
    if (is_indexed(receive.shape())) return look_up(receive);
    return walk([&](const Entry& entry) { return receive.accepts(entry.selector); });
  }

  template <class Matches>
  Entry* walk(Matches matches) {
    constexpr std::size_t free_steps = 32;
    std::size_t steps = 0;
    Entry* entry = first();
    for (; entry != nullptr && !matches(*entry); entry = entry->next) ++steps;
    if (steps > free_steps) steps_walked_ += steps;
    return entry;
  }

  // Builds the index if its time has come.
  bool is_indexed(unsigned shape) {
    constexpr std::size_t steps_per_insertion = 16;
    if (index_ && (index_->shapes_listed >> shape & 1U) != 0) return true;
    if (steps_walked_ <= steps_per_insertion * size_) return false;
    steps_walked_ = 0;
    if (!index_) index_ = std::make_unique<Index>();
    index_->shapes_listed |= 1U << shape;
    for (Entry* entry = first(); entry != nullptr; entry = entry->next) add_to_index(*entry);
    return true;
  }

  Entry* look_up(const Selector& selector) const {
    const auto found = index_->entries.lower_bound({selector, 0});
    return found != index_->entries.end() && found->first.first == selector ? found->second : nullptr;
  }

  template <class Visit>
  void for_each_key(const Entry& entry, Visit visit) const {
    for (unsigned shape = 0; shape < shapes; ++shape) {
      if ((index_->shapes_listed >> shape & 1U) == 0) continue;
      visit(std::pair(entry.selector.with_wildcards(shape), entry.sequence));
    }
  }

  [[gnu::noinline]] void add_to_index(Entry& entry) {
    index_->has_wildcards |= entry.selector.shape() != 0;
    for_each_key(entry,
                 [&](const auto& key) { index_->entries.emplace_hint(index_->entries.end(), key, &entry); });
  }

  [[gnu::noinline]] void remove_from_index(const Entry& entry) {
    for_each_key(entry, [&](const auto& key) { index_->entries.erase(key); });
    if (empty()) index_.reset();
  }

  List<Entry> entries_;
  std::unique_ptr<Index> index_;
  Gauge size_;
  std::uint64_t next_sequence_ = 0;
  std::size_t steps_walked_ = 0;
};

}  // namespace skua::p2p
