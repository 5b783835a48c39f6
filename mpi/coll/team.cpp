#include "mpi/coll/team.hpp"

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/offload/library.hpp"

namespace skua::coll {

Team::Team(const Communicator& comm)
    : port_(comm, Traffic::collective),
      size_(comm.remote_size()),
      placement_(Placement::of(comm.group(), comm.rank())),
      is_far_(placement_ || (comm.is_inter() && !Placement::is_on_this_node(comm.remote_group()))),
      can_share_board_(!comm.is_inter() &&
                       (placement_ ? placement_->ranks_on(placement_->own_node()).size() > 1 : size_ > 1)) {
  if (comm.is_inter()) local_port_.emplace(comm, Traffic::local_collective);
  needs_idle_ranks = comm.is_inter() || is_far_ || offload::library != nullptr;
}

Team& Team::gather(Communicator& comm) {
  ExtensionSlot& slot = comm.health.is_broken() ? comm.health.broken_collectives() : comm.collectives;
  if (!slot) slot = std::make_unique<Team>(comm);
  return static_cast<Team&>(*slot);
}

void Team::seal() {
  port_.seal();
  if (local_port_) local_port_->seal();
}

// A rank waits for no block that it takes to be empty, so it learns only later if that was wrong.
void Team::refuse_stray(Schedule& schedule) {
  const auto [source, tag] = port_.matcher().unexpected.first()->selector;
  const auto number = static_cast<unsigned>(tag);
  const bool is_past = number < tag_range && (count(Form::blocking) - 1 - number) % tag_range < tag_range / 2;
  // A file's requests count among the blocking calls, and a fault ends a call midway.
  if (!is_past || port_.health().is_follower() || faults::any()) return;
  const Call earlier{schedule, port_, tag, port_.rank(), size_};
  algorithms::receive_from(earlier, {}, source).throw_if_failed();
  fail(ErrorClass::truncate, "rank ", source,
       " has sent data in an earlier collective, where this rank expected none; mpirun --check tells more");
}

}  // namespace skua::coll
