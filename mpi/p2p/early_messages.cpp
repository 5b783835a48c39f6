#include "mpi/p2p/early_messages.hpp"

namespace skua::p2p {

void EarlyMessages::add(ContextId context, Message& message, std::uint64_t place) {
  message.sequence = place;
  const auto [source, tag] = message.selector;
  by_place_[{context, source, place}] = &message;
  by_tag_[{context, tag, source, place}] = &message;
}

void EarlyMessages::remove(ContextId context, const Message& message) {
  const auto [source, tag] = message.selector;
  by_place_.erase({context, source, message.sequence});
  by_tag_.erase({context, tag, source, message.sequence});
}

Message* EarlyMessages::find(ContextId context, const Selector& selector, int first_source) const {
  if (selector.tag == any_tag) return nullptr;
  const auto found = by_tag_.lower_bound({context, selector.tag, std::max(selector.source, first_source), 0});
  const bool suits = found != by_tag_.end() && std::get<0>(found->first) == context &&
                     selector.accepts(found->second->selector) &&
                     found->second->selector.source >= first_source;
  return suits ? found->second : nullptr;
}

Message* EarlyMessages::find_before(ContextId context, int source, std::uint64_t place) const {
  const auto found = by_place_.lower_bound({context, source, 0});
  return found != by_place_.end() && found->first < std::tuple(context, source, place) ? found->second
                                                                                       : nullptr;
}

std::vector<EarlyMessages::Entry> EarlyMessages::all() const {
  std::vector<Entry> entries;
  entries.reserve(by_place_.size());
  for (const auto& [key, message] : by_place_) entries.push_back({std::get<0>(key), message});
  return entries;
}

}  // namespace skua::p2p
