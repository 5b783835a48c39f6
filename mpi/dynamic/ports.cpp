#include "mpi/dynamic/ports.hpp"

#include <map>
#include <mutex>
#include <thread>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/process.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "pmix/client/job.hpp"
#include "pmix/client/services.hpp"

namespace skua::dynamic {
namespace {

constexpr char secret_mark = '.';
// A caller says its part without a pause. One that does not must not hold up the others for good.
constexpr std::chrono::seconds patience_with_caller(10);

constinit std::mutex mutex;
auto& open_ports = *new std::map<std::string, std::shared_ptr<Port>>;

std::string socket_prefix() { return concat("skua-", skua_version(), "-port-"); }

// While a port is open, the launcher has its socket's name. One caller at a time adds this one.
std::string caller_key(const std::string& socket_name) { return socket_name + "-caller"; }

// Not every launcher keeps names.
bool try_to_list(const std::string& socket_name) try {
  return pmix::has_launcher() && pmix::publish(socket_name, "open");
} catch (const Error&) {
  return false;
}

bool is_listed(const std::string& socket_name) try {
  return pmix::look_up(socket_name).has_value();
} catch (const Error&) {
  return false;
}

// A caller sends the secret, waits for an answer and confirms it. It has the last word, because it may give
// up just as it is answered.
bool greet_over_socket(Line& line, const std::string& secret, Deadline deadline) {
  return line.send(secret, deadline) && line.receive(deadline) && line.send("", never);
}

// Unlike a socket, this line does not end when the port is closed.
bool greet_through_launcher(Line& line, const std::string& socket_name, const std::string& secret,
                            Deadline deadline) {
  if (!line.send(secret, deadline)) return false;
  while (!line.receive(std::min(deadline, Clock::now() + 10 * time_between_lookups))) {
    if (!is_listed(socket_name) || Clock::now() >= deadline) return false;
  }
  return line.send("", never);
}

std::unique_ptr<Line> call_through_launcher(const std::string& socket_name, const std::string& secret,
                                            Deadline deadline) {
  const std::string token = random_token();
  while (!pmix::publish(caller_key(socket_name), token)) {
    if (Clock::now() >= deadline || !is_listed(socket_name)) return nullptr;
    std::this_thread::sleep_for(time_between_lookups);
  }
  std::unique_ptr<Line> line = line_through_launcher(token, true);
  const bool is_answered = greet_through_launcher(*line, socket_name, secret, deadline);
  pmix::unpublish(caller_key(socket_name));
  return is_answered ? std::move(line) : nullptr;
}

}  // namespace

Port::Port()
    : socket_name_(socket_prefix() + random_token()),
      secret_(random_token()),
      listener_(Listener::open(socket_name_).value()),
      is_listed_(try_to_list(socket_name_)) {}

void Port::close() {
  if (!is_open_.exchange(false)) return;
  listener_.shut();
  if (is_listed_) pmix::unpublish(socket_name_);
}

std::string Port::name() const { return socket_name_ + secret_mark + secret_; }

std::shared_ptr<Port> Port::find(const std::string& name) {
  const std::lock_guard lock(mutex);
  const auto found = open_ports.find(name);
  if (found == open_ports.end())
    fail(ErrorClass::port, '"', name, "\" is not a port that this process has open");
  return found->second;
}

std::unique_ptr<Line> Port::call(const std::string& name, std::chrono::seconds patience) {
  if (!name.starts_with(socket_prefix())) {
    fail(ErrorClass::port, '"', name, "\" is not a name that MPI_Open_port of Skua MPI ", skua_version(),
         " gives");
  }
  const std::size_t mark = name.rfind(secret_mark);
  const std::string socket_name = name.substr(0, mark);
  const std::string secret = name.substr(mark + 1);
  const Deadline deadline = Clock::now() + patience;
  if (std::optional<Descriptor> socket = dial(socket_name)) {
    std::unique_ptr<Line> line = line_over_socket(std::move(*socket), true);
    if (greet_over_socket(*line, secret, deadline)) return line;
  } else if (!is_listed(socket_name)) {
    fail(ErrorClass::port,
         "the port is closed, or belongs to another user, or to another launcher on another host");
  } else if (std::unique_ptr<Line> line = call_through_launcher(socket_name, secret, deadline)) {
    return line;
  }
  if (Clock::now() < deadline) fail(ErrorClass::port, "the port has been closed, or its name is wrong");
  fail(ErrorClass::port, "no MPI_Comm_accept on the port within ", patience.count(),
       " s; see the info key timeout and the parameter connect_timeout");
}

std::unique_ptr<Line> Port::answer(Deadline deadline) {
  while (std::unique_ptr<Line> line = next_caller(deadline)) {
    const Deadline soon = Clock::now() + patience_with_caller;
    if (line->receive(soon) == secret_ && line->send("", never) && line->receive(never)) return line;
  }
  return nullptr;
}

std::unique_ptr<Line> Port::next_caller(Deadline deadline) {
  do {
    const Deadline next_lookup =
        is_listed_ ? std::min(deadline, Clock::now() + time_between_lookups) : deadline;
    if (std::optional<Descriptor> socket = listener_.answer(next_lookup))
      return line_over_socket(std::move(*socket), false);
    const std::optional<std::string> token =
        is_listed_ ? pmix::look_up(caller_key(socket_name_)) : std::nullopt;
    const std::lock_guard lock(mutex);
    if (token && std::exchange(answered_, *token) != *token) return line_through_launcher(*token, false);
  } while (is_open_ && Clock::now() < deadline);
  return nullptr;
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
