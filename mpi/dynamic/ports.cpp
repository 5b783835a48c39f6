#include "mpi/dynamic/ports.hpp"

#include <map>
#include <mutex>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/process.hpp"
#include "mpi/dynamic/dynamic.hpp"

namespace skua::dynamic {
namespace {

constexpr char secret_mark = '.';
// A caller says its part without a pause. One that does not must not hold up the others for good.
constexpr std::chrono::seconds patience_with_caller(10);

constinit std::mutex mutex;
auto& open_ports = *new std::map<std::string, std::shared_ptr<Port>>;

std::string socket_prefix() { return concat("skua-", skua_version(), "-port-"); }

}  // namespace

Port::Port()
    : socket_name_(socket_prefix() + random_token()),
      secret_(random_token()),
      listener_(Listener::open(socket_name_).value()) {}

std::string Port::name() const { return socket_name_ + secret_mark + secret_; }

std::shared_ptr<Port> Port::find(const std::string& name) {
  const std::lock_guard lock(mutex);
  const auto found = open_ports.find(name);
  if (found == open_ports.end())
    fail(ErrorClass::port, '"', name, "\" is not a port that this process has open");
  return found->second;
}

// The caller has the last word, because it may give up just as it is answered.
comm::Roll Port::call(const std::string& name, const comm::Roll& ours, std::chrono::seconds patience) {
  if (!name.starts_with(socket_prefix())) {
    fail(ErrorClass::port, '"', name, "\" is not a name that MPI_Open_port of Skua MPI ", skua_version(),
         " gives");
  }
  const std::size_t mark = name.rfind(secret_mark);
  const std::optional<Descriptor> line = dial(name.substr(0, mark));
  if (!line) fail(ErrorClass::port, "the port is closed, or belongs to another user or node");
  const Deadline deadline = Clock::now() + patience;
  std::optional<comm::Roll> theirs;
  if (send_message(line->get(), name.substr(mark + 1), deadline) &&
      send_message(line->get(), ours, deadline)) {
    theirs = receive_message(line->get(), deadline);
  }
  if (theirs && send_message(line->get(), "", never)) return *theirs;
  if (Clock::now() < deadline) fail(ErrorClass::port, "the port has been closed, or its name is wrong");
  fail(ErrorClass::port, "no MPI_Comm_accept on the port within ", patience.count(),
       " s; see the info key timeout and the parameter connect_timeout");
}

std::optional<comm::Roll> Port::answer(const comm::Roll& ours, Deadline deadline) const {
  while (const std::optional<Descriptor> line = listener_.answer(deadline)) {
    const Deadline soon = Clock::now() + patience_with_caller;
    if (receive_message(line->get(), soon) != secret_) continue;
    std::optional<comm::Roll> theirs = receive_message(line->get(), soon);
    if (theirs && send_message(line->get(), ours, never) && receive_message(line->get(), never))
      return theirs;
  }
  return std::nullopt;
}

std::string open_port() {
  const auto port = std::make_shared<Port>();
  const std::lock_guard lock(mutex);
  return open_ports.emplace(port->name(), port).first->first;
}

void close_port(const std::string& name) {
  Port::find(name)->close();
  const std::lock_guard lock(mutex);
  open_ports.erase(name);
}

void close_all_ports() {
  const std::lock_guard lock(mutex);
  for (const auto& [name, port] : open_ports) port->close();
  open_ports.clear();
}

}  // namespace skua::dynamic
