#pragma once

#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/port.hpp"

// The usual cases of the commonest calls, for their entry points to inline. Each falls back on its namesake.
namespace skua::p2p::short_cut {

// Null unless the port is open and needs no lock.
inline Port* port_for(Communicator& comm, int rank) {
  return threads_enabled || rank == proc_null ? nullptr : static_cast<Port*>(comm.port.get());
}

inline void send(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  const Port* port = port_for(comm, destination);
  if (port == nullptr || !port->try_send(buffer, destination, tag)) [[unlikely]]
    p2p::send(spill(buffer), destination, tag, comm);
}

inline Request& isend(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  const Port* port = port_for(comm, destination);
  Request* sent =
      port != nullptr && buffer.device == nullptr ? port->try_start_send(buffer, destination, tag) : nullptr;
  if (sent != nullptr) [[likely]]
    return *sent;
  return p2p::isend(spill(buffer), destination, tag, comm);
}

inline void receive(const Buffer& buffer, int source, int tag, Communicator& comm, Status& status) {
  const Port* port = port_for(comm, source);
  if (port == nullptr || !port->try_receive(buffer, source, tag, status)) [[unlikely]]
    p2p::receive(spill(buffer), source, tag, comm, status);
}

inline Request& ireceive(const Buffer& buffer, int source, int tag, Communicator& comm) {
  Port* port = port_for(comm, source);
  if (port == nullptr) [[unlikely]]
    return p2p::ireceive(spill(buffer), source, tag, comm);
  return port->start_receive(buffer, source, tag, comm);
}

}  // namespace skua::p2p::short_cut
