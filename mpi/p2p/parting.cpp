// What an engine does when this process and another part.

#include <algorithm>
#include <list>

#include "mpi/p2p/engine.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::p2p {
namespace {

bool has_send_in(ContextId context, const List<SendRequest>& sends) {
  const SendRequest* send = sends.first();
  while (send != nullptr && send->header.context != context) send = send->next;
  return send != nullptr;
}

// The job's own ranks meet in MPI_Finalize's barrier. A guest may still have to fetch what it was offered.
bool is_flushed(const std::unique_ptr<Peer>& peer) {
  if (!peer || !peer->endpoint || peer->has_ended) return true;
  transport::Process& process = transport::process(peer->id);
  // One that has finalized makes no room for controls, and needs none.
  const bool is_sent = (!peer->is_stalled || (peer->backlog.empty() && process.has_finalized())) &&
                       peer->endpoint->is_flushed();
  if (!process.is_guest()) return is_sent;
  return (is_sent && peer->offered.empty() && (!peer->held || peer->held->empty())) ||
         process.has_finalized();
}

}  // namespace

void Engine::flush_all() {
  for (int index = 0; index < Lane::count(); ++index) {
    Lane& lane = Lane::at(index);
    const Guard guard(lane.mutex);
    lane.wait_until([&] { return std::ranges::all_of(of(lane).peers_, is_flushed); });
  }
}

void Engine::part_all(bool is_job_over) {
  for (int index = 0; index < Lane::count(); ++index) {
    Engine& engine = of(Lane::at(index));
    const Guard guard(engine.lane_.mutex);
    engine.is_away_ = true;
    if (engine.network_ == nullptr) continue;
    // Writing to a connection that the other end has closed can lose what is still unread there.
    while (engine.poll()) continue;
    engine.lane_.wait_until([&] { return engine.network_->part(is_job_over); });
  }
}

void Engine::rejoin_all() {
  for (int index = 0; index < Lane::count(); ++index) {
    Engine& engine = of(Lane::at(index));
    const Guard guard(engine.lane_.mutex);
    if (engine.is_away_) engine.drain();
    engine.is_away_ = false;
  }
}

bool Engine::is_sending(ContextId context) const {
  return std::ranges::any_of(peers_, [&](const auto& peer) {
    return peer && (has_send_in(context, peer->backlog) || has_send_in(context, peer->offered) ||
                    (peer->held && peer->held->holds(context)));
  });
}

void Engine::forget_departed() {
  std::list<Guard> guards;
  for (int index = 0; index < Lane::count(); ++index) guards.emplace_back(Lane::at(index).mutex);
  for (const ProcessId id : transport::departed_guests()) {
    bool is_forgotten = true;
    for (int index = 0; index < Lane::count(); ++index) is_forgotten &= of(Lane::at(index)).forget(id);
    if (is_forgotten) transport::forget(id);
  }
}

// Its messages may be for a communicator that this process has yet to make.
bool Engine::forget(ProcessId id) {
  for (const auto& [context, matcher] : matchers_) {
    for (const Message* message = matcher.unexpected.first(); message != nullptr; message = message->next) {
      if (message->from == id) return false;
    }
  }
  for (const auto& [context, message] : early_.all()) {
    if (message->from == id) return false;
  }
  Peer& guest = peer(id);
  // Of one on another host we know only that it has said farewell, so it may be back in another session.
  const bool may_return = !transport::is_on_this_node(id) && !guest.has_ended;
  if (may_return && (guest.asked || guest.is_stalled)) return false;
  if (!node_.forget(id) || (network_ != nullptr && !network_->forget(id))) return false;
  for (SentRequest* sent = sent_requests.first(); sent != nullptr; sent = sent->next) sent->forget(id);
  give_up_recalls(guest);
  std::erase(stalled_, &guest);
  std::erase(paused_, &guest);
  std::unique_ptr<Peer> record = std::move(peers_[id]);
  if (may_return) {
    guest.endpoint.reset();
    guest.circuit = nullptr;
    former_peers_[transport::name_of(id)] = std::move(record);
  }
  return true;
}

}  // namespace skua::p2p
