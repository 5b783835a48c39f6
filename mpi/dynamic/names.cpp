// Service names. The launcher keeps them, unless the parameter name_scope opens them to other jobs.

#include <map>
#include <mutex>
#include <thread>

#include "mpi/base/error.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"
#include "mpi/base/socket.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/dynamic/meeting.hpp"
#include "pmix/client/services.hpp"

namespace skua::dynamic {
namespace {

constexpr std::chrono::seconds patience(10);

// A name in a scope. It is a socket that tells each caller the port, so it ends with its process.
class ScopedName {
 public:
  ScopedName(Listener listener, std::string port) : listener_(std::move(listener)), port_(std::move(port)) {
    const BlockedSignals blocked;
    thread_ = std::thread([this] { serve(); });
  }
  ~ScopedName() {
    listener_.shut();
    thread_.join();
  }

 private:
  void serve() const {
    while (true) {
      try {
        const std::optional<Descriptor> caller = listener_.answer(never);
        if (!caller) return;
        send_message(caller->get(), port_, Clock::now() + patience);
      } catch (const Error&) {
        // The process is out of files, for now.
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    }
  }

  Listener listener_;
  std::string port_;
  std::thread thread_;
};

constinit std::mutex mutex;
auto& scoped_names = *new std::map<std::string, ScopedName>;

bool is_scoped() { return !(*parameters().name_scope).empty(); }

// Hashed, because keys and sockets have short names and services need not.
std::string key_of(const std::string& service) {
  const std::uint64_t scope = mix(geteuid(), *parameters().name_scope);
  return concat("skua-name-", mix(scope, service), '-', mix(~scope, service));
}

bool add(const std::string& key, const std::string& port) {
  if (!is_scoped()) return pmix::publish(key, port);
  std::optional<Listener> listener = Listener::open(key);
  const std::lock_guard lock(mutex);
  return listener && scoped_names.try_emplace(key, std::move(*listener), port).second;
}

std::optional<std::string> find(const std::string& key) {
  if (!is_scoped()) return pmix::look_up(key);
  const std::optional<Descriptor> line = dial(key);
  return line ? receive_message(line->get(), Clock::now() + patience) : std::nullopt;
}

bool remove(const std::string& key) {
  if (!is_scoped()) {
    pmix::unpublish(key);
    return true;
  }
  const std::lock_guard lock(mutex);
  return scoped_names.erase(key) > 0;
}

}  // namespace

void publish_name(const std::string& service, const std::string& port) {
  with_progress([&] {
    if (!add(key_of(service), port)) fail(ErrorClass::service, '"', service, "\" is published already");
  });
}

void unpublish_name(const std::string& service, const std::string& port) {
  with_progress([&] {
    const std::optional<std::string> published = find(key_of(service));
    if (!published) fail(ErrorClass::service, '"', service, "\" is not published");
    if (*published != port) fail(ErrorClass::service, '"', service, "\" is published with another port");
    if (!remove(key_of(service))) fail(ErrorClass::service, "another process has published \"", service, '"');
  });
}

std::string look_up_name(const std::string& service) {
  std::optional<std::string> port;
  with_progress([&] { port = find(key_of(service)); });
  if (port) return *port;
  fail(ErrorClass::name, '"', service, "\" is not published",
       is_scoped() ? "" : "; to share names between separately started jobs, set the parameter name_scope");
}

}  // namespace skua::dynamic
