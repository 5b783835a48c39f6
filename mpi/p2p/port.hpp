#pragma once

#include "mpi/base/odds.hpp"
#include "mpi/p2p/engine.hpp"

namespace skua::p2p {

// Where one kind of a communicator's traffic meets its lane's engine. Members need the lane's lock.
class Port : public Extension {
 public:
  // Ranks name the remote group, or the local one for Traffic::local_collective.
  Port(const Communicator& comm, Traffic traffic);
  // One end of a link that has a context for each direction.
  Port(const Communicator& comm, ContextId incoming, ContextId outgoing);
  ~Port() override { engine_.close(context_); }

  // The port of the program's own messages.
  static Port& of(Communicator& comm) {
    return comm.port ? static_cast<Port&>(*comm.port) : open_user_port(comm);
  }

  Lane& lane() const { return engine_.lane(); }
  Engine& engine() const { return engine_; }
  Matcher& matcher() const { return matcher_; }
  const Group& peers() const { return *peers_; }
  int rank() const { return rank_; }
  ContextId context() const { return context_; }

  Peer& peer(int rank) const { return engine_.peer(processes_[rank]); }
  transport::Header header(int tag) const { return {outgoing_context_, rank_, tag}; }

  // If this returns false, the message needs a SendRequest.
  bool try_send(const Buffer& buffer, int destination, int tag) const {
    Peer& receiver = peer(destination);
    return usually(Engine::try_send(receiver, header(tag), buffer)) ||
           (is_inspected && Engine::try_send_labelled(receiver, header(tag), spill(buffer)));
  }
  // The same for a caller that has nothing else under way.
  bool try_send_alone(const Buffer& buffer, int destination, int tag) const {
    if (rarely(buffer.bytes() > Engine::worth_pieces) &&
        Engine::try_send_in_pieces(peer(destination), header(tag), spill(buffer)))
      return true;
    return try_send(buffer, destination, tag);
  }
  // As Engine::try_receive.
  bool try_receive(const Buffer& buffer, int source, int tag, Status& status) const {
    return engine_.try_receive(matcher_, context_, {source, tag}, buffer, status);
  }
  ReceiveRequest& start_receive(const Buffer& buffer, int source, int tag) {
    auto& request = Request::create<ReceiveRequest>(lane(), *this, buffer, source, tag);
    engine_.post(matcher_, request);
    return request;
  }

  // The same with a handle for the program.
  Request& start_receive(const Buffer& buffer, int source, int tag, Communicator& comm) {
    if (rarely(!buffer.type->is_predefined()))
      return start_unusual_receive(spill(buffer), source, tag).publish(&comm);
    RequestStock& stock = engine_.receive_stock;
    if (rarely(stock.first == nullptr)) add_receive_to(stock);
    auto& request = ReceiveRequest::take_from(stock, *this, buffer, {source, tag});
    request.attach(comm);
    engine_.post(matcher_, request);
    return request;
  }
  // The message that such a receive would get, or null. Unlike a look at the queue, this reaches held sends.
  Message* probe(const Selector& selector = {any_source, any_tag}) {
    Message* message = matcher_.unexpected.find_message(selector);
    return message != nullptr ? message : engine_.probe_further(*this, selector);
  }
  // Whether a receive from this source can get the peer's messages.
  bool reaches(const Peer& sender, int source) const {
    return source == any_source ? !is_sealed() && peers_->contains(sender.id)
                                : processes_[source] == sender.id;
  }

  // Set by the inspector, for the ports whose messages it labels and compares with their receives.
  bool is_inspected = false;

  // faults.cpp

  Health& health() const { return health_; }
  // Why there is no use in a transfer with this peer, or with anybody if it is null.
  std::optional<Error> fault_with(const Peer* peer);
  std::optional<Error> fault_from(int source);
  // From now on every send misses the short cut and no receive finds a message, so neither needs a check.
  void seal() override;
  bool is_sealed() const { return processes_ == nobody_.data(); }

 private:
  static Port& open_user_port(Communicator& comm);
  ReceiveRequest& start_unusual_receive(const Buffer& buffer, int source, int tag);
  void add_receive_to(RequestStock& stock);

  Engine& engine_;
  ContextId context_;
  ContextId outgoing_context_;
  Matcher& matcher_;
  Ref<const Group> peers_;
  // By rank: those of `peers_`, or else `nobody_`.
  const ProcessId* processes_;
  int rank_;
  // Whether its traffic is of no use once any member has failed.
  bool needs_all_ = false;
  Health& health_;
  std::vector<ProcessId> nobody_;
};

inline SendRequest::SendRequest(Port& port, const Buffer& buffer, int destination, int tag, bool synchronous)
    : Transfer(port.lane(), port, buffer),
      peer(port.peer(destination)),
      header(port.header(tag)),
      synchronous(synchronous) {
  if (port.is_inspected) [[unlikely]]
    label_as(buffer);
}

inline void SendRequest::end() {
  if (std::exchange(is_to_be_recalled, false)) [[unlikely]]
    return port().engine().recall(peer, std::exchange(number, 0), *this);
  complete();
}

inline ReceiveRequest::ReceiveRequest(Port& port, const Buffer& buffer, int source, int tag)
    : Transfer(port.lane(), port, buffer) {
  selector = {source, tag};
}

inline void ReceiveRequest::launch() { port().engine().post(port().matcher(), *this); }

}  // namespace skua::p2p
