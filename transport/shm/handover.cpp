#include "transport/shm/handover.hpp"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <mutex>
#include <thread>

#include "mpi/base/error.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/process.hpp"
#include "mpi/base/socket.hpp"
#include "pmix/client/job.hpp"

namespace skua::transport::shm::handover {
namespace {

// A user namespace shows every user that it does not map with this id.
constexpr uid_t anybody = 65534;

struct File {
  SegmentAddress address;
  std::optional<Listener> listener;
};

struct Service {
  // A real lock, because the thread runs at any thread level.
  std::mutex mutex;
  std::map<int, File> by_descriptor;
  // An epoll set of the listeners, once the service has started.
  std::optional<Descriptor> calls;
};

// Never destroyed, like the thread that reads it.
Service& service() {
  static Service& instance = *new Service;
  return instance;
}

std::string name_of(const SegmentAddress& file) { return concat("skua-memory-", file.pid, '-', file.inode); }

// If the name is taken the file goes unserved, and a process that needs it says so.
void listen_for(File& file) {
  file.listener = Listener::open(name_of(file.address));
  epoll_event call{.events = EPOLLIN, .data = {.fd = file.address.descriptor}};
  if (file.listener) epoll_ctl(service().calls->get(), EPOLL_CTL_ADD, file.listener->descriptor(), &call);
}

[[noreturn]] void serve(int calls) {
  for (;;) {
    epoll_event call{};
    if (epoll_wait(calls, &call, 1, -1) != 1) continue;
    try {
      const std::lock_guard lock(service().mutex);
      const auto found = service().by_descriptor.find(call.data.fd);
      if (found == service().by_descriptor.end() || !found->second.listener) continue;
      const std::optional<Descriptor> caller = found->second.listener->answer(Clock::now());
      if (caller) send_descriptor(*caller, found->first);
    } catch (const Error& error) {
      // The caller would wait for ever.
      pmix::abort_job(1, concat("cannot share memory with another process: ", error.what()));
    }
  }
}

// A child has no thread to answer, and its sockets would make a dead parent look alive.
void close_sockets_in_children() {
  pthread_atfork([] { service().mutex.lock(); }, [] { service().mutex.unlock(); },
                 [] {
                   for (auto& [descriptor, file] : service().by_descriptor) file.listener.reset();
                   service().mutex.unlock();
                 });
}

}  // namespace

std::uint64_t enclosure() {
  std::array<char, 16> own_entry{};
  const bool has_own_proc = readlink("/proc/self", own_entry.data(), own_entry.size() - 1) > 0 &&
                            own_entry.data() == concat(getpid());
  if (!has_own_proc || prctl(PR_GET_DUMPABLE) != 1) return sealed;
  std::uint64_t hash = mix(geteuid(), getegid());
  for (const char* space : {"/proc/self/ns/pid", "/proc/self/ns/user", "/proc/self/ns/mnt"}) {
    struct stat status{};
    if (stat(space, &status) == 0) hash = mix(hash, status.st_ino);
  }
  return hash;
}

void start() {
  {
    const std::lock_guard lock(service().mutex);
    if (service().calls || geteuid() == anybody) return;
    Descriptor calls(epoll_create1(EPOLL_CLOEXEC));
    if (calls.get() < 0) fail_system("cannot watch sockets");
    service().calls = std::move(calls);
    for (auto& [descriptor, file] : service().by_descriptor) listen_for(file);
  }
  close_sockets_in_children();
  const BlockedSignals blocked;
  std::thread(serve, service().calls->get()).detach();
}

void add(const SegmentAddress& file) {
  const std::lock_guard lock(service().mutex);
  File added{file};
  if (service().calls) listen_for(added);
  service().by_descriptor[file.descriptor] = std::move(added);
}

void remove(const SegmentAddress& file) {
  const std::lock_guard lock(service().mutex);
  service().by_descriptor.erase(file.descriptor);
}

// The owner may be stopped, and have more callers waiting than it can take.
bool is_served(const SegmentAddress& file) try {
  errno = 0;
  return dial(name_of(file)) || errno == EAGAIN;
} catch (const Error&) {
  return true;  // there is no descriptor left to ask with
}

std::optional<Descriptor> fetch(const SegmentAddress& file) {
  const std::optional<Descriptor> line = dial(name_of(file));
  return line ? receive_descriptor(*line) : std::nullopt;
}

}  // namespace skua::transport::shm::handover
