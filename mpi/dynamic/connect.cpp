#include <sys/socket.h>

#include <climits>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/ports.hpp"
#include "mpi/dynamic/waiting.hpp"

namespace skua::dynamic {
namespace {

std::optional<std::chrono::seconds> timeout_in(const Info& hints) {
  const std::optional<std::string> text = hints.get("timeout");
  if (!text) return std::nullopt;
  return std::chrono::seconds(parse_integer("the info key timeout", trim(*text), 0, INT_MAX));
}

void check_stream_socket(int socket) {
  int type = 0;
  socklen_t size = sizeof type;
  if (getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM) {
    fail(ErrorClass::arg, "fd is ", socket, ", which is not a stream socket");
  }
}

}  // namespace

Ref<Communicator> accept(const AtRoot<Destination>& destination, int root, Communicator& local) {
  return meet(local, root, [&](const comm::Roll& ours) {
    const Destination given = destination();
    const std::shared_ptr<Port> port = Port::find(given.port);
    const std::optional timeout = timeout_in(given.hints);
    const Deadline deadline = timeout ? Clock::now() + *timeout : never;
    std::optional<comm::Roll> theirs;
    with_progress([&] { theirs = port->answer(ours, deadline); });
    if (theirs) return *theirs;
    fail(ErrorClass::port, Clock::now() < deadline ? "the port has been closed"
                                                   : "no MPI_Comm_connect to the port within the timeout");
  });
}

Ref<Communicator> connect(const AtRoot<Destination>& destination, int root, Communicator& local) {
  return meet(local, root, [&](const comm::Roll& ours) {
    const Destination given = destination();
    const auto patience =
        timeout_in(given.hints).value_or(std::chrono::seconds(*parameters().connect_timeout));
    comm::Roll theirs;
    with_progress([&] { theirs = Port::call(given.port, ours, patience); });
    return theirs;
  });
}

Ref<Communicator> join(int socket) {
  check_stream_socket(socket);
  // Not MPI_COMM_SELF, which another thread may be using.
  Group& self = runtime::self_group();
  const auto alone = make_ref<Communicator>(comm::plan_for(mix(comm::fingerprint(self), "join"), self));
  if (Communicator::self() != nullptr) alone->errhandler = Communicator::self()->errhandler;
  try {
    return meet(*alone, 0, [&](const comm::Roll& ours) {
      std::optional<comm::Roll> theirs;
      with_progress([&] {
        if (send_message(socket, ours, never)) theirs = receive_message(socket, never);
      });
      if (!theirs) fail(ErrorClass::other, "the other end of the socket has not called MPI_Comm_join");
      if (comm::cards_of(*theirs)[0].host != transport::this_process().card().host) {
        fail(ErrorClass::unsupported_operation, "the other process is on another node");
      }
      return *theirs;
    });
  } catch (const Error& error) {
    if (error.error_class() != ErrorClass::unsupported_operation) throw;
    return nullptr;
  }
}

}  // namespace skua::dynamic
