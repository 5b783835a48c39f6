#include "transport/faults.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_set>

#include "pmix/client/bulletin.hpp"
#include "transport/processes.hpp"

namespace skua::faults {
namespace {

using Kind = pmix::Notice::Kind;

struct Log {
  // A real lock, because PMIx's thread writes here at any thread level.
  std::mutex mutex;
  std::vector<Ending> endings;
  std::unordered_set<std::uint64_t> revoked;
  transport::shm::Alarm& alarm = transport::this_process().neighbour().mailbox().alarm;
};

// Never destroyed, like the thread that writes it.
Log& log() {
  static Log& instance = *new Log;
  return instance;
}

void hear(const pmix::Notice& notice) {
  const std::lock_guard lock(log().mutex);
  if (notice.kind != Kind::revoked) {
    log().endings.push_back({notice.subject, notice.kind == Kind::failed});
  } else if (!log().revoked.insert(notice.subject).second) {
    return;
  }
  ++count;
  log().alarm.wake();
}

}  // namespace

void listen() {
  log();
  pmix::follow_bulletin(hear);
}

std::vector<Ending> endings_since(std::size_t known) {
  const std::lock_guard lock(log().mutex);
  return {log().endings.begin() + static_cast<std::ptrdiff_t>(known), log().endings.end()};
}

bool has_ended(std::uint64_t name) {
  if (!any()) return false;
  const std::lock_guard lock(log().mutex);
  return std::ranges::count(log().endings, name, &Ending::name) != 0;
}

void note_revoked(std::uint64_t context) { hear({Kind::revoked, context}); }

bool is_revoked(std::uint64_t context) {
  const std::lock_guard lock(log().mutex);
  return log().revoked.contains(context);
}

}  // namespace skua::faults
