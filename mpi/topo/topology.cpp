#include "mpi/topo/topology.hpp"

#include "mpi/comm/creation.hpp"

namespace skua::topo {
namespace {

const char* describe(Topology::Kind kind) {
  switch (kind) {
    case Topology::Kind::cartesian: return "a Cartesian topology";
    case Topology::Kind::graph: return "a graph topology";
    case Topology::Kind::distributed_graph: return "a distributed-graph topology";
    default: return "no topology";
  }
}

Ref<Group> first_members(Group& group, int count) {
  if (count == group.size()) return group;
  return Group::of({group.members().begin(), group.members().begin() + count}, group.session());
}

}  // namespace

Topology::Kind Topology::kind_of(const Communicator& comm) {
  return comm.topology ? of(comm).kind : Kind::none;
}

const Topology& Topology::of(const Communicator& comm) {
  if (!comm.topology) fail(ErrorClass::topology, "the communicator has no topology, so it has no neighbours");
  return static_cast<const Topology&>(*comm.topology);
}

const Topology& Topology::of(const Communicator& comm, Kind kind) {
  if (kind_of(comm) != kind) {
    fail(ErrorClass::topology, "the communicator has ", describe(kind_of(comm)), ", but must have ",
         describe(kind));
  }
  return of(comm);
}

Ref<Communicator> embed(Communicator& parent, int nodes, std::shared_ptr<const Topology> topology) {
  const Communicator::Plan plan = parent.plan_child(first_members(parent.group(), nodes));
  if (rank_among(nodes, parent) == undefined) return nullptr;
  Ref<Communicator> child = comm::make_child(parent, plan);
  child->topology = std::move(topology);
  return child;
}

}  // namespace skua::topo
