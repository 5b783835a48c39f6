#pragma once

#include <tuple>

#include "mpi/coll/team.hpp"
#include "mpi/core/task_request.hpp"
#include "mpi/datatype/reducer.hpp"

// Turns one algorithm into the blocking, nonblocking and persistent forms of a collective.
namespace skua::coll {

// Keeps the datatypes and the operation of a collective alive, since the program may free them meanwhile.
class HeldObjects {
 public:
  void hold(const Buffer& buffer) {
    if (buffer.type->is_predefined() || (!types_.empty() && types_.back().get() == buffer.type)) return;
    types_.emplace_back(buffer.type);
  }
  void hold(const Blocks& blocks) {
    hold(blocks[0]);
    for (const Buffer& block : blocks.listed()) hold(block);
  }
  void hold(const Reducer& reducer) { op_ = reducer.op(); }
  template <class T>
  void hold(const std::optional<T>& argument) {
    if (argument) hold(*argument);
  }
  template <class Plain>
  void hold(const Plain& /*argument*/) {}

 private:
  std::vector<Ref<const Datatype>> types_;
  Ref<const Op> op_;
};

template <class... Arguments>
using Algorithm = Task (*)(const Call&, const Arguments&...);

template <class... Arguments>
class CollectiveRequest final : public TaskRequest {
 public:
  CollectiveRequest(Form form, Communicator& comm, Algorithm<Arguments...> algorithm,
                    const Arguments&... arguments)
      : TaskRequest(comm.lane()),
        schedule_(comm.lane(), false, &comm.health),
        call_(form == Form::persistent ? Team::of(comm).persistent_call(schedule_, own_series_)
                                       : Team::of(comm).nonblocking_call(schedule_)),
        algorithm_(algorithm),
        arguments_(arguments...) {
    (held_.hold(arguments), ...);
  }

 private:
  Schedule& schedule() override { return schedule_; }
  Task run() override {
    return std::apply([this](const Arguments&... arguments) { return algorithm_(call_, arguments...); },
                      arguments_);
  }

  Schedule schedule_;
  Series own_series_;
  Call call_;
  Algorithm<Arguments...> algorithm_;
  std::tuple<Arguments...> arguments_;
  HeldObjects held_;
};

template <class... Arguments>
Request* launch(Form form, Communicator& comm, Algorithm<Arguments...> algorithm,
                const Arguments&... arguments) {
  Lane& lane = comm.lane();
  const Guard guard(lane.mutex);
  if (form == Form::blocking) {
    Team& team = Team::unbroken(comm);
    Schedule schedule(lane, true, &comm.health);
    algorithm(team.next_call(schedule), arguments...).throw_if_failed();
    team.conclude(schedule);
    return nullptr;
  }
  auto& request = Request::create<CollectiveRequest<Arguments...>>(lane, form, comm, algorithm, arguments...);
  if (form == Form::persistent) return &request.publish_persistent(&comm);
  request.launch();
  return &request.publish(&comm);
}

}  // namespace skua::coll
