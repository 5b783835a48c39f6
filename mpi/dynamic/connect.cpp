#include <fcntl.h>
#include <sys/socket.h>

#include <climits>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/comm/seeds.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/meeting.hpp"
#include "mpi/dynamic/ports.hpp"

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
  return meet(local, root, [&] {
    const Destination given = destination();
    const std::shared_ptr<Port> port = Port::find(given.port);
    const std::optional timeout = timeout_in(given.hints);
    const Deadline deadline = timeout ? Clock::now() + *timeout : never;
    std::unique_ptr<Line> line;
    with_progress([&] { line = port->answer(deadline); });
    if (line) return line;
    fail(ErrorClass::port, Clock::now() < deadline ? "the port has been closed"
                                                   : "no MPI_Comm_connect to the port within the timeout");
  });
}

Ref<Communicator> connect(const AtRoot<Destination>& destination, int root, Communicator& local) {
  return meet(local, root, [&] {
    const Destination given = destination();
    const auto patience =
        timeout_in(given.hints).value_or(std::chrono::seconds(*parameters().connect_timeout));
    std::unique_ptr<Line> line;
    with_progress([&] { line = Port::call(given.port, patience); });
    return line;
  });
}

Ref<Communicator> join(int socket) {
  check_stream_socket(socket);
  // Not MPI_COMM_SELF, which another thread may be using.
  Group& self = runtime::self_group();
  const auto alone = make_ref<Communicator>(comm::plan_for(mix(comm::fingerprint(self), "join"), self));
  if (Communicator::self() != nullptr) alone->errhandler = Communicator::self()->errhandler;
  return meet(*alone, 0, [&] {
    Descriptor copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
    if (copy.get() < 0) fail_system("cannot use the socket");
    return line_over_socket(std::move(copy), true);
  });
}

}  // namespace skua::dynamic
