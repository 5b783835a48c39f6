// Each is MPI's collective of the same meaning, so its buffers need not be symmetric.

#include "mpi/coll/collectives.hpp"

#include "shmem/engine/world.hpp"

namespace skua::shmem {
namespace {

using coll::Blocks;
constexpr coll::Form blocking = coll::Form::blocking;

int on_team(shmem_team_t handle, auto collective) {
  const Team* team = Team::of(handle);
  if (team == nullptr) return -1;
  collective(*team->comm);
  return 0;
}

}  // namespace

std::size_t largest_of_all(std::size_t own) {
  reduce(SHMEM_TEAM_WORLD, &own, &own, 1, Operator::max, PredefinedType::mpi_unsigned_long);
  return own;
}

int synchronize(shmem_team_t team) {
  return on_team(team, [](Communicator& comm) { coll::barrier(blocking, comm); });
}

int broadcast(shmem_team_t team, const Transfer& transfer, int root, AtRoot at_root) {
  return on_team(team, [&](Communicator& comm) {
    Team::of(team)->check(root, "PE_root");
    const bool is_root = comm.rank() == root;
    const Buffer data = (is_root ? Elements::source_of(transfer) : Elements::destination_of(transfer)).buffer;
    coll::bcast(blocking, data, root, comm);
    if (is_root && at_root == AtRoot::copy && transfer.destination != transfer.source)
      copy(data, Elements::destination_of(transfer).buffer, data.bytes());
  });
}

int collect(shmem_team_t team, const Transfer& transfer) {
  return on_team(team, [&](Communicator& comm) {
    const Buffer own = Elements::source_of(transfer).buffer;
    std::vector<Count> lengths(comm.size());
    collect_equal(team, {lengths.data(), &own.count, 1, sizeof(Count)});
    std::vector<Buffer> blocks;
    auto* next = static_cast<std::byte*>(transfer.destination);
    for (const Count length : lengths) {
      blocks.push_back(Elements::destination_of({next, nullptr, static_cast<std::size_t>(length), 1}).buffer);
      next = Buffer::displace(next, length);
    }
    coll::allgather(blocking, own, Blocks(std::move(blocks)), comm);
  });
}

int collect_equal(shmem_team_t team, const Transfer& transfer) {
  return on_team(team, [&](Communicator& comm) {
    coll::allgather(blocking, Elements::source_of(transfer).buffer,
                    Blocks(Elements::destination_of(transfer).buffer), comm);
  });
}

int all_to_all(shmem_team_t team, const Transfer& transfer) {
  return on_team(team, [&](Communicator& comm) {
    const Elements source = Elements::source_of(transfer);
    const Elements destination = Elements::destination_of(transfer);
    const bool is_in_place =
        transfer.destination == transfer.source && transfer.strides.destination == transfer.strides.source;
    coll::alltoall(blocking, is_in_place ? coll::OptionalBlocks() : Blocks(source.buffer),
                   Blocks(destination.buffer), comm);
  });
}

int reduce(shmem_team_t team, void* destination, const void* source, std::size_t count, Operator op,
           PredefinedType element) {
  return on_team(team, [&](Communicator& comm) {
    const Datatype& type = Datatype::predefined(element);
    const auto length = static_cast<Count>(count);
    if (length < 0) fail(ErrorClass::count, "nreduce is ", length, ", but must not be negative");
    const Transfer transfer{destination, source, count, type.size()};
    const Buffer result{Elements::destination_of(transfer).buffer.address, length, &type};
    const Buffer operand{Elements::source_of(transfer).buffer.address, length, &type};
    coll::allreduce(blocking, source == destination ? coll::OptionalBuffer() : operand, result,
                    Op::predefined(op), comm);
  });
}

}  // namespace skua::shmem
