#include "mpi/p2p/engine.hpp"

#include <algorithm>

#include "mpi/base/parameters.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::p2p {

Engine::Engine(Lane& lane)
    : lane_(lane),
      node_(lane.index()),
      eager_limit_(*parameters().eager_limit),
      unexpected_limit_(*parameters().unexpected_limit) {}

void Engine::create_all() {
  for (int index = 0; index < Lane::count(); ++index)
    Lane::at(index).set_messaging(*new Engine(Lane::at(index)));
  attach_network();
}

// What poll() has to do apart from this node's packets. `moved` says whether there were any.
bool Engine::poll_rest(bool moved) {
  // Polling a network can take a system call, which a message from this node should seldom wait for.
  if (network_ != nullptr && (!moved || ++busy_polls_ % 8 == 0)) moved |= network_->poll(*this);
  if (device_batch_.has_receives()) [[unlikely]] {
    device_batch_.deliver();
    moved = true;
  }
  if (is_early_blocked_) [[unlikely]]
    moved |= retry_early();
  if (!stalled_.empty()) [[unlikely]] {
    std::erase_if(stalled_, [&](Peer* peer) {
      moved |= send_waiting(*peer);
      if (!peer->recalls.empty() && transport::process(peer->id).has_finalized()) give_up_recalls(*peer);
      peer->is_stalled = has_waiting(*peer);
      return !peer->is_stalled;
    });
  }
  return moved;
}

Peer& Engine::add_peer(ProcessId id) {
  if (id == nobody) return nobody_;
  if (static_cast<std::size_t>(id) >= peers_.size()) peers_.resize(id + 1);
  peers_[id] = std::make_unique<Peer>();
  if (!former_peers_.empty()) {
    if (auto former = former_peers_.extract(transport::name_of(id))) peers_[id] = std::move(former.mapped());
  }
  peers_[id]->id = id;
  return *peers_[id];
}

// A message may arrive before this process has made its communicator, so either of them makes the queues.
Matcher& Engine::find_matcher(ContextId context) {
  recent_matcher_ = &matchers_[context];
  recent_context_ = context;
  return *recent_matcher_;
}

Matcher& Engine::open(ContextId context) {
  {
    const Guard guard(closed_mutex_);
    for (const ContextId closed : closed_) {
      // Messages that were never received are kept, because their senders may still cancel them.
      if (matchers_[closed].unexpected.empty()) matchers_.erase(closed);
    }
    closed_.clear();
  }
  Matcher& opened = find_matcher(context);
  if (std::exchange(opened.has_port, true))
    fail(ErrorClass::intern, "two communicators have the context ", context);
  return opened;
}

void Engine::close(ContextId context) {
  const Guard guard(closed_mutex_);
  closed_.push_back(context);
}

}  // namespace skua::p2p
