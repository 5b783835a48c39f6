#include "mpi/coll/skipping.hpp"

#include "mpi/coll/team.hpp"

namespace skua::coll {
namespace {

class IdleCollective final : public Request {
 public:
  explicit IdleCollective(Communicator& comm) : Request(comm.lane()), health_(comm.health) {}

  void launch() override {
    if (const std::optional<Error> fault = faults::any() ? health_.collective_fault() : std::nullopt)
      record(*fault);
    complete();
  }

 private:
  Health& health_;
};

}  // namespace

Request* stand_by(Form form, Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  ++Team::of(comm).count(form);
  if (form == Form::blocking) {
    if (faults::any()) comm.health.throw_collective_fault();
    return nullptr;
  }
  auto& request = Request::create<IdleCollective>(comm.lane(), comm);
  if (form == Form::persistent) return &request.publish_persistent(&comm);
  request.launch();
  return &request.publish(&comm);
}

}  // namespace skua::coll
