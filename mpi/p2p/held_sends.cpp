#include "mpi/p2p/held_sends.hpp"

namespace skua::p2p {

std::vector<SendRequest*> HeldSends::all() const {
  std::vector<SendRequest*> sends;
  for (const auto& [context, queue] : queues_) {
    for (SendRequest* send = queue.first(); send != nullptr; send = send->next) sends.push_back(send);
  }
  return sends;
}

// All come from one rank, so only their tags tell them apart.
void HeldSends::add(SendRequest& send) {
  send.selector = {0, send.header.tag};
  queues_[send.header.context].push(send);
  for (const int tag : {send.header.tag, any_tag})
    fresh_.insert(standing_.extract({send.header.context, tag}));
}

std::optional<std::uint64_t> HeldSends::remove(SendRequest& send) {
  const auto found = queues_.find(send.header.context);
  MatchQueue<SendRequest>& queue = found->second;
  const bool was_first = queue.first() == &send;
  queue.erase(send);
  const std::uint64_t front = queue.empty() ? queue.next_sequence() : queue.first()->sequence;
  if (queue.empty()) queues_.erase(found);
  return was_first && front != send.sequence + 1 ? std::optional(front) : std::nullopt;
}

void HeldSends::forget_wants() {
  fresh_.clear();
  standing_.clear();
}

std::optional<HeldSends::Answer> HeldSends::find_answer() {
  while (!fresh_.empty()) {
    const Want want = *fresh_.begin();
    const auto queue = queues_.find(want.context);
    SendRequest* send = queue != queues_.end() ? queue->second.find_message({0, want.tag}) : nullptr;
    if (send != nullptr) return Answer{want, send};
    standing_.insert(fresh_.extract(fresh_.begin()));
  }
  return std::nullopt;
}

}  // namespace skua::p2p
