// Chooses an algorithm for each collective that reduces nothing, from facts that all ranks share.

#include "mpi/coll/choices.hpp"
#include "mpi/coll/cluster/algorithms.hpp"
#include "mpi/coll/intercomm.hpp"
#include "mpi/coll/level.hpp"
#include "mpi/coll/offload/offer.hpp"
#include "mpi/coll/short_cuts.hpp"

namespace skua::coll {
namespace {

// A board copies a block once for all its readers. With one reader, a message does as well or better.
node::BoardSlot* board_slot_for_readers(const Call& call) {
  return call.ranks_on_node() == 2 ? nullptr : call.board_slot;
}

// Whether short blocks should share messages, so that no rank hears from all the others.
bool is_worth_bundling(const Call& call) {
  return call.is_far && !are_few(call.is_inter() ? call.size + call.local().size : call.size);
}

Task bcast_among_many(const Call& call, const Buffer& buffer, int root) {
  node::Turn turn(board_slot_for_readers(call));
  co_await turn.come(call, buffer.bytes());
  Task task = call.is_far ? cluster::bcast(call, turn.board(), buffer, root)
                          : level::bcast(call, turn.board(), buffer, root);
  co_await task;
}

Task run_gather(const Call& call, const OptionalBuffer& send, const Blocks& receive, const int& root) {
  if (!is_worth_bundling(call)) return algorithms::direct_gather(call, send, receive, root);
  return call.is_inter() ? intercomm::gather(call, *send, receive, root)
                         : cluster::gather(call, send, receive, root);
}

Task allgather_among_many(const Call& call, const OptionalBuffer& send, const Blocks& receive) {
  std::size_t longest = receive[0].bytes();
  for (const Buffer& block : receive.listed()) longest = std::max(longest, block.bytes());
  const Buffer own = send ? *send : receive[call.rank];

  node::Turn turn(longest != 0 ? board_slot_for_readers(call) : nullptr);
  co_await turn.come(call, longest);
  if (call.is_far) {
    if (send) copy_own_block(call, own, receive[call.rank]);
    co_await cluster::allgather(call, turn.board(), receive, longest);
  } else {
    co_await level::allgather(call, turn.board(), own, receive, longest);
    if (send) copy_own_block(call, own, receive[call.rank]);
  }
}

Task run_allgather(const Call& call, const OptionalBuffer& send, const Blocks& receive) {
  if (!call.is_pair()) return allgather_among_many(call, send, receive);
  return algorithms::pair_exchange(
      call, {send ? *send : receive[call.rank], receive[1 - call.rank], send, receive[call.rank]});
}

Task run_allgather_between(const Call& call, const OptionalBuffer& send, const Blocks& receive) {
  return is_worth_bundling(call) ? intercomm::allgather(call, *send, receive)
                                 : algorithms::direct_allgather(call, *send, receive);
}

Task alltoall_among_many(const Call& call, const OptionalBlocks& send, const Blocks& receive) {
  if (call.is_far && !call.is_inter() && cluster::suits_alltoall(call, receive)) {
    const Blocks& outgoing = send ? *send : receive;
    co_await cluster::alltoall(call, outgoing, receive);
    co_return;
  }
  Task task =
      send ? algorithms::direct_exchange(call, *send, receive) : algorithms::pairwise_swap(call, receive);
  co_await task;
  if (send && !call.is_inter()) copy_own_block(call, (*send)[call.rank], receive[call.rank]);
}

Task run_alltoall(const Call& call, const OptionalBlocks& send, const Blocks& receive) {
  if (!call.is_pair()) return alltoall_among_many(call, send, receive);
  if (!send) return algorithms::pairwise_swap(call, receive);
  const int other = 1 - call.rank;
  return algorithms::pair_exchange(call,
                                   {(*send)[other], receive[other], (*send)[call.rank], receive[call.rank]});
}

}  // namespace

Task run_barrier(const Call& call) {
  node::Turn turn(call.board_slot);
  co_await turn.come(call, 0);
  Task task = call.is_far ? cluster::barrier(call, turn.board()) : level::barrier(call, turn.board());
  co_await task;
}

Task run_bcast(const Call& call, const Buffer& buffer, const int& root) {
  if (!call.is_pair()) return bcast_among_many(call, buffer, root);
  return call.rank == root ? algorithms::send_to(call, buffer, 1 - root)
                           : algorithms::receive_from(call, buffer, root);
}

Task run_scatter(const Call& call, const Blocks& send, const OptionalBuffer& receive, const int& root) {
  if (!is_worth_bundling(call)) return algorithms::direct_scatter(call, send, receive, root);
  return call.is_inter() ? intercomm::scatter(call, send, *receive, root)
                         : cluster::scatter(call, send, receive, root);
}

Request* barrier(Form form, Communicator& comm) {
  if (short_cut::attempt(form, comm, [](const Call& call) { return short_cut::barrier(call); }))
    return nullptr;
  if (comm.is_inter()) return launch(form, comm, intercomm::barrier);
  return offload::launch<run_barrier, offload::barrier>(form, comm);
}

void final_barrier(Communicator& comm) { launch(Form::blocking, comm, run_barrier); }

Request* bcast(Form form, const Buffer& buffer, int root, Communicator& comm) {
  if (buffer.bytes() == 0 && !comm.is_inter()) return stand_by(form, comm);
  if (short_cut::attempt(form, comm, [&](const Call& call) { return short_cut::bcast(call, buffer, root); }))
    return nullptr;
  if (comm.is_inter()) return launch(form, comm, intercomm::bcast, buffer, root);
  return offload::launch<run_bcast, offload::bcast>(form, comm, buffer, root);
}

Request* gather(Form form, const OptionalBuffer& send, const Blocks& receive, int root, Communicator& comm) {
  return launch(form, comm, run_gather, send, receive, root);
}

Request* scatter(Form form, const Blocks& send, const OptionalBuffer& receive, int root, Communicator& comm) {
  return launch(form, comm, run_scatter, send, receive, root);
}

Request* allgather(Form form, const OptionalBuffer& send, const Blocks& receive, Communicator& comm) {
  if (comm.is_inter()) return launch(form, comm, run_allgather_between, send, receive);
  return offload::launch<run_allgather, offload::allgather>(form, comm, send, receive);
}

Request* alltoall(Form form, const OptionalBlocks& send, const Blocks& receive, Communicator& comm) {
  if (comm.is_inter()) return launch(form, comm, run_alltoall, send, receive);
  return offload::launch<run_alltoall, offload::alltoall>(form, comm, send, receive);
}

}  // namespace skua::coll
