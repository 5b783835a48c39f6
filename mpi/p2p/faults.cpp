// What an engine does about failed processes and revoked communicators.
//
// No protocol looks for them. A lane that has nothing else to do sweeps its transfers, and ends those that
// are doomed, but only once the other process and the network can no longer touch their buffers.

#include <algorithm>

#include "mpi/p2p/port.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"
#include "transport/shm/channel.hpp"

namespace skua::p2p {
namespace {

using Stage = SendRequest::Stage;

// Finds the transfers that were begun after the fault.
constexpr std::chrono::microseconds time_between_sweeps(200);

template <class T>
void append(std::vector<T*>& all, T* first) {
  for (T* element = first; element != nullptr; element = element->next) all.push_back(element);
}

void end_with(const Error& fault, Transfer& transfer) {
  transfer.record(fault);
  transfer.status.bytes = 0;
  transfer.complete();
}

}  // namespace

// Ports

std::optional<Error> Port::fault_with(const Peer* peer) {
  if (auto fault = needs_all_ ? health_.collective_fault() : health_.message_fault()) return fault;
  if (peer == nullptr || !peer->has_ended) return std::nullopt;
  Error fault(ErrorClass::proc_failed, concat("rank ", peers_->rank_of(peer->id), " has failed"));
  if (needs_all_) health_.mark_broken(fault);
  return fault;
}

std::optional<Error> Port::fault_from(int source) {
  return fault_with(source == any_source ? nullptr : &peer(source));
}

void Port::seal() {
  if (is_sealed()) return;
  nobody_.assign(peers_->size(), Engine::nobody);
  processes_ = nobody_.data();
  context_ = engine_.cut_off(context_);
}

std::optional<Error> ReceiveRequest::hindrance() {
  if (!is_posted || selector.source != any_source) return std::nullopt;
  const std::optional<Error> fault = port().health().wildcard_fault();
  if (!fault) return std::nullopt;
  return Error(ErrorClass::proc_failed_pending, concat(fault->what(), ", and might have been the sender"));
}

// The engine

// The port keeps its queues under another context, which no sender knows. Messages go to new ones.
ContextId Engine::cut_off(ContextId context) {
  const ContextId hidden = ~context;
  auto entry = matchers_.extract(context);
  entry.key() = hidden;
  MatchQueue<Message>& waiting = matchers_.insert(std::move(entry)).position->second.unexpected;
  Matcher& sink = find_matcher(context);
  sink.is_sink = true;
  while (Message* message = waiting.first()) {
    waiting.erase(*message);
    sink.unexpected.push(*message);
  }
  return hidden;
}

void Engine::tell_of_revocation(ProcessId id, ContextId context) {
  if (!peer(id).has_ended) send_control(peer(id), Kind::revoked, {.value = context});
}

bool Engine::refuses(SendRequest& send) {
  const std::optional<Error> fault = send.port().fault_with(&send.peer);
  if (fault) end_with(*fault, send);
  return fault.has_value();
}

// Each poll takes a packet from every channel, and a channel that is not being watched waits for its turn.
void Engine::drain() {
  for (unsigned polls = 0; polls < 16 * transport::shm::Channel::cell_count && poll();) ++polls;
}

bool Engine::sweep(bool has_news) {
  const Clock::time_point start = Clock::now();
  if (!has_news && start < next_sweep_) return false;
  bool moved = false;
  for (const faults::Ending& ending : lane_.endings()) {
    if (const std::optional<ProcessId> id = transport::find_by_name(ending.name)) moved |= bury(peer(*id));
  }
  moved |= sweep_receives();
  moved |= sweep_sends();
  // However many transfers there are, this takes a small part of the time.
  const Clock::time_point end = Clock::now();
  next_sweep_ = end + std::max<Clock::duration>(time_between_sweeps, 16 * (end - start));
  return moved;
}

// Ends all dealings with a process that has ended. True if there were any.
bool Engine::bury(Peer& peer) {
  if (!peer.has_ended && network_ != nullptr && !network_->abandon(peer.id)) return false;
  const bool is_news = !std::exchange(peer.has_ended, true);
  peer.short_cut_bound = 0;
  peer.awaits_echo = false;
  peer.controls.clear();
  give_up_recalls(peer);
  if (const std::unique_ptr<HeldSends> held = std::move(peer.held)) {
    for (SendRequest* send : held->all()) peer.backlog.push_back(*send);
  }
  const auto end = [&](Transfer& transfer) { end_with(transfer.port().fault_with(&peer).value(), transfer); };
  for (List<SendRequest>* sends : {&peer.backlog, &peer.offered}) {
    while (SendRequest* send = sends->first()) {
      sends->erase(*send);
      if (send->buffer.device != nullptr && send->stage == Stage::await_reply)
        end_device_offer(*send, Kind::cancelled, {});
      send->loan = send->pieces = 0;
      end(*send);
    }
  }
  // What it has offered, or half sent, may be matched at any later time.
  if (peer.incoming.receive != nullptr) peer.expected.push_back(*std::exchange(peer.incoming, {}).receive);
  const bool has_receives = !peer.expected.empty();
  while (ReceiveRequest* receive = peer.expected.first()) {
    peer.expected.erase(*receive);
    end(*receive);
  }
  return is_news || has_receives;
}

bool Engine::sweep_receives() {
  std::vector<ReceiveRequest*> posted;
  std::vector<Matcher*> sinks;
  for (auto& [context, matcher] : matchers_) {
    append(posted, matcher.posted.first());
    if (matcher.is_sink && !matcher.unexpected.empty()) sinks.push_back(&matcher);
  }
  for (Matcher* sink : sinks) empty_sink(*sink);

  bool moved = false;
  for (ReceiveRequest* receive : posted) {
    Port& port = receive->port();
    std::optional<Error> fault = port.fault_from(receive->selector.source);
    // A receive without a handle cannot be left pending.
    if (!fault && receive->selector.source == any_source && receive->communicator() == nullptr)
      fault = port.health().wildcard_fault();
    if (!fault) continue;
    port.matcher().posted.erase(*receive);
    receive->is_posted = false;
    receive->status = {receive->selector.source, receive->selector.tag};
    end_with(*fault, *receive);
    moved = true;
  }
  return moved;
}

// An offer stays until its sender cancels it.
void Engine::empty_sink(Matcher& sink) {
  std::vector<Message*> messages;
  append(messages, sink.unexpected.first());
  for (Message* message : messages) {
    Peer& sender = peer(message->from);
    const bool is_arriving = sender.incoming.message == message;
    if ((message->is_offer || is_arriving) && !sender.has_ended) continue;
    if (is_arriving) sender.incoming = {};
    sink.unexpected.erase(*message);
    discard(*message);
  }
}

// These are to processes that live and may be copying, so they are withdrawn as by MPI_Cancel. One whose data
// has begun to flow is finished.
bool Engine::sweep_sends() {
  std::vector<SendRequest*> sends;
  for (const std::unique_ptr<Peer>& peer : peers_) {
    if (!peer) continue;
    append(sends, peer->backlog.first());
    append(sends, peer->offered.first());
    if (peer->held) std::ranges::copy(peer->held->all(), std::back_inserter(sends));
  }
  bool moved = false;
  for (SendRequest* send : sends) {
    if (send->error() != nullptr || send->stage > Stage::await_reply) continue;
    const std::optional<Error> fault = send->port().fault_with(nullptr);
    if (!fault) continue;
    send->record(*fault);
    withdraw(*send);
    moved = true;
  }
  return moved;
}

}  // namespace skua::p2p
