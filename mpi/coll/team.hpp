#pragma once

#include <optional>

#include "mpi/coll/call.hpp"
#include "mpi/coll/skipping.hpp"

namespace skua::coll {

// A communicator's state for collectives. Members need the lane's lock.
class Team : public CallCounts {
 public:
  explicit Team(const Communicator& comm);

  static Team& of(Communicator& comm) {
    return comm.collectives ? static_cast<Team&>(*comm.collectives) : gather(comm);
  }
  // For a blocking call. A request looks for itself, whenever it is started.
  static Team& unbroken(Communicator& comm) {
    if (!comm.collectives) [[unlikely]]
      comm.health.throw_if_broken();
    return of(comm);
  }
  void seal() override;

  // All ranks start collectives in the same order, so counting gives them the same tag.
  Call next_call(Schedule& schedule) { return make_call(schedule, Form::blocking, blocking_); }
  // For a call that has done nothing.
  void take_back_call() { --count(Form::blocking); }
  // So says the standard of all forms together. But programs such as mpi4py interleave blocking and
  // nonblocking ones differently on each rank, which other MPIs allow, so those are counted apart.
  Call nonblocking_call(Schedule& schedule) { return make_call(schedule, Form::nonblocking, nonblocking_); }
  // Ranks may start persistent collectives in different orders, so each has a tag and a series to itself.
  Call persistent_call(Schedule& schedule, Series& own) { return make_call(schedule, Form::persistent, own); }

  // Throws what a blocking call has deferred, or else reports a block that an earlier one has not taken.
  void conclude(Schedule& schedule) {
    schedule.throw_deferred();
    if (!port_.matcher().unexpected.empty()) [[unlikely]]
      refuse_stray(schedule);
  }

 private:
  // Of each form.
  static constexpr unsigned tag_range = Call::tag_limit / 4;

  static Team& gather(Communicator& comm);

  Call make_call(Schedule& schedule, Form form, Series& series) {
    return {schedule,
            port_,
            static_cast<int>(static_cast<unsigned>(form) * tag_range + count(form)++ % tag_range),
            port_.rank(),
            size_,
            is_far_,
            placement_.get(),
            can_share_board_ ? &series.board : nullptr,
            local_port_ ? &*local_port_ : nullptr,
            &series};
  }
  void refuse_stray(Schedule& schedule);

  p2p::Port port_;
  std::optional<p2p::Port> local_port_;
  int size_;
  std::shared_ptr<const Placement> placement_;
  bool is_far_;
  bool can_share_board_;
  Series blocking_;
  Series nonblocking_;
};

}  // namespace skua::coll
