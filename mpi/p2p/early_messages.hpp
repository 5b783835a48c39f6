#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "mpi/p2p/requests.hpp"

namespace skua::p2p {

// Messages that have arrived ahead of sends that their sender still holds. Only a receive for their very tag
// may take them. A message's `sequence` is the place that it had among those sends.
class EarlyMessages {
 public:
  struct Entry {
    ContextId context;
    Message* message;
  };

  bool empty() const { return by_place_.empty(); }
  void add(ContextId context, Message& message, std::uint64_t place);
  void remove(ContextId context, const Message& message);

  // The oldest from the lowest source that the selector accepts, starting at `first_source`.
  Message* find(ContextId context, const Selector& selector, int first_source = 0) const;
  // The oldest from this source, if it comes before `place`.
  Message* find_before(ContextId context, int source, std::uint64_t place) const;
  std::vector<Entry> all() const;

 private:
  std::map<std::tuple<ContextId, int, std::uint64_t>, Message*> by_place_;
  std::map<std::tuple<ContextId, int, int, std::uint64_t>, Message*> by_tag_;
};

}  // namespace skua::p2p
