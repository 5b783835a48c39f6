#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "mpi/p2p/requests.hpp"

namespace skua::p2p {

// A receiver's wish for one message from a paused sender. The tag may be any_tag.
struct Want {
  ContextId context;
  int tag;

  auto operator<=>(const Want&) const = default;
};

// The sends that a pause has kept from one receiver, and what that receiver has asked for meanwhile.
// A send's `sequence` is its place among those of its context.
class HeldSends {
 public:
  struct Answer {
    Want want;
    SendRequest* send;
  };

  bool empty() const { return queues_.empty(); }
  bool holds(ContextId context) const { return queues_.contains(context); }
  std::vector<SendRequest*> all() const;
  // The first of some context. There must be one.
  SendRequest& first() const { return *queues_.begin()->second.first(); }

  void add(SendRequest& send);
  // If this uncovers places whose sends have left already, it returns the first place that is still held.
  std::optional<std::uint64_t> remove(SendRequest& send);

  void add(const Want& want) { fresh_.insert(want); }
  void remove(const Want& want) { fresh_.erase(want); }
  void forget_wants();
  bool may_have_answer() const { return !fresh_.empty(); }
  // A want, and the first send that meets it.
  std::optional<Answer> find_answer();

 private:
  std::map<ContextId, MatchQueue<SendRequest>> queues_;
  // The wants that some held send may meet, and those that none does.
  std::set<Want> fresh_;
  std::set<Want> standing_;
};

}  // namespace skua::p2p
