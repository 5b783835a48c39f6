#include "mpi/core/health.hpp"

#include "mpi/core/communicator.hpp"
#include "mpi/core/lane.hpp"
#include "transport/processes.hpp"

namespace skua {
namespace {

Error revocation() { return {ErrorClass::revoked, "a rank has called MPIX_Comm_revoke"}; }

}  // namespace

void Health::follow(const Communicator& parent) { leader_ = parent.context(Traffic::user); }

void Health::catch_up() {
  const std::vector<faults::Ending>& endings = comm_.lane().endings();
  for (; endings_seen_ < endings.size(); ++endings_seen_) {
    const auto [name, is_failure] = endings[endings_seen_];
    const std::optional<ProcessId> id = is_failure ? transport::find_by_name(name) : std::nullopt;
    if (id && (comm_.group().contains(*id) || comm_.remote_group().contains(*id))) failed_.push_back(*id);
  }
  const unsigned count = faults::count;
  if (is_revoked_ || std::exchange(faults_seen_, count) == count) return;
  is_revoked_ = faults::is_revoked(leader_.value_or(comm_.context(Traffic::user)));
  if (!is_revoked_) return;
  if (comm_.port) comm_.port->seal();
  mark_broken(revocation());
}

bool Health::is_revoked() {
  catch_up();
  return is_revoked_;
}

const std::vector<ProcessId>& Health::failed() {
  catch_up();
  return failed_;
}

Error Health::failure_of(ProcessId member) const {
  const bool is_local = comm_.group().contains(member);
  const int rank = (is_local ? comm_.group() : comm_.remote_group()).rank_of(member);
  return {ErrorClass::proc_failed,
          concat("rank ", rank, is_local ? "" : " of the remote group", " has failed")};
}

std::optional<Error> Health::message_fault() {
  if (is_follower()) return collective_fault();
  return is_revoked() ? std::optional(revocation()) : std::nullopt;
}

std::optional<Error> Health::collective_fault() {
  if (!failed().empty() && !is_broken()) mark_broken(failure_of(failed_.front()));
  return is_broken() ? std::optional(breakage_->cause) : std::nullopt;
}

std::optional<Error> Health::wildcard_fault() {
  for (std::size_t place = acknowledged; place < failed().size(); ++place) {
    if (comm_.remote_group().contains(failed_[place])) return failure_of(failed_[place]);
  }
  return std::nullopt;
}

void Health::throw_collective_fault() {
  if (const std::optional<Error> fault = collective_fault()) throw Error(*fault);
}

void Health::mark_broken(const Error& cause) {
  if (is_broken()) {
    if (cause.error_class() == ErrorClass::revoked) breakage_->cause = cause;
    return;
  }
  breakage_ = std::make_unique<Breakage>(Breakage{cause, std::move(comm_.collectives)});
  if (breakage_->collectives) breakage_->collectives->seal();
}

}  // namespace skua
