#pragma once

#include "mpi/base/odds.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/port.hpp"

// The usual cases of the commonest calls, for their entry points to inline. Each falls back on its namesake.
namespace skua::p2p::short_cut {

// Null unless the port is open and needs no lock.
inline Port* port_for(Communicator& comm, int rank) {
  return rarely(threads_enabled) || rarely(rank == proc_null) ? nullptr : static_cast<Port*>(comm.port.get());
}

inline void send(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  const Port* port = port_for(comm, destination);
  if (rarely(port == nullptr || !port->try_send_alone(buffer, destination, tag)))
    p2p::send(spill(buffer), destination, tag, comm);
}

inline Request& isend(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  const Port* port = port_for(comm, destination);
  if (usually(port != nullptr) && usually(buffer.device == nullptr)) {
    Peer& peer = port->peer(destination);
    if (usually(Engine::try_send(peer, port->header(tag), buffer))) return port->engine().sent_to(peer);
  }
  return p2p::isend(spill(buffer), destination, tag, comm);
}

inline void receive(const Buffer& buffer, int source, int tag, Communicator& comm, Status& status) {
  const Port* port = port_for(comm, source);
  if (rarely(port == nullptr || !port->try_receive(buffer, source, tag, status)))
    p2p::receive(spill(buffer), source, tag, comm, status);
}

inline Request& ireceive(const Buffer& buffer, int source, int tag, Communicator& comm) {
  Port* port = port_for(comm, source);
  if (rarely(port == nullptr)) return p2p::ireceive(spill(buffer), source, tag, comm);
  return port->start_receive(buffer, source, tag, comm);
}

}  // namespace skua::p2p::short_cut
