#include "pmix/launcher/head/bulletin.hpp"

#include "mpi/base/parsing.hpp"
#include "pmix/client/library.hpp"

namespace skua::launcher {
namespace {

using Kind = pmix::Notice::Kind;

}  // namespace

bool Bulletin::serve(const Publish& order, Sender from) {
  const auto entry = order.values.find(std::string(pmix::bulletin_key));
  if (entry == order.values.end() || entry->second.empty()) return false;
  const pmix::Notice notice = pmix::Notice::of(entry->second);
  if (notice.kind == Kind::tolerant) on_tolerant_(notice.subject);
  if (notice.kind == Kind::revoked && revocations_.insert(entry->second).second) post(entry->second);
  tree_.answer(from, {PMIX_SUCCESS});
  return true;
}

bool Bulletin::serve(const LookUp& order, Sender from) {
  if (!order.key.starts_with(pmix::bulletin_key)) return false;
  const std::int64_t place = parse_integer(order.key.substr(pmix::bulletin_key.size())).value_or(-1);
  if (place < 0 || place > std::ssize(notices_)) return false;
  if (place == std::ssize(notices_)) {
    waiting_.push_back(from);
  } else {
    tree_.answer(from, {PMIX_SUCCESS, notices_[place]});
  }
  return true;
}

void Bulletin::tell_of_end(const std::string& job, int rank, bool is_failure) {
  untold_.push_back({is_failure ? Kind::failed : Kind::departed, pmix::job_number(job) + rank});
  has_told_failure_ |= is_failure;
  if (!has_told_failure_) return;
  for (const pmix::Notice& notice : std::exchange(untold_, {})) post(notice.text());
}

void Bulletin::post(const std::string& text) {
  notices_.push_back(text);
  for (const Sender asker : std::exchange(waiting_, {})) tree_.answer(asker, {PMIX_SUCCESS, notices_.back()});
}

}  // namespace skua::launcher
