// Chooses an algorithm for each collective that reduces nothing, from facts that all ranks share.

#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/intercomm.hpp"
#include "mpi/coll/launch.hpp"
#include "mpi/coll/node/algorithms.hpp"

namespace skua::coll {
namespace {

// A board copies a block once for all its readers. With one reader, a message does as well or better.
node::BoardSlot* board_slot_for_readers(const Call& call) {
  return call.size == 2 ? nullptr : call.board_slot;
}

Task run_barrier(const Call& call) {
  node::Turn turn(call.board_slot);
  co_await turn.come(call, 0);
  Task task =
      turn.board() != nullptr ? node::barrier(call, *turn.board()) : algorithms::dissemination_barrier(call);
  co_await task;
}

Task run_bcast(const Call& call, const Buffer& buffer, const int& root) {
  node::Turn turn(board_slot_for_readers(call));
  co_await turn.come(call, buffer.bytes());
  Task task = turn.board() != nullptr ? node::bcast(call, *turn.board(), buffer, root)
                                      : algorithms::binomial_bcast(call, buffer, root);
  co_await task;
}

Task run_allgather(const Call& call, const OptionalBuffer& send, const Blocks& receive) {
  std::size_t longest = receive[0].bytes();
  for (const Buffer& block : receive.listed()) longest = std::max(longest, block.bytes());
  const Buffer own = send ? *send : receive[call.rank];
  const Blocks to_all = Blocks::repeat(own);

  node::Turn turn(board_slot_for_readers(call));
  co_await turn.come(call, longest);
  Task task = turn.board() != nullptr ? node::allgather(call, *turn.board(), own, receive, longest)
                                      : algorithms::direct_exchange(call, to_all, receive);
  co_await task;
  if (send && !call.is_inter()) copy_own_block(call, own, receive[call.rank]);
}

Task run_alltoall(const Call& call, const OptionalBlocks& send, const Blocks& receive) {
  Task task =
      send ? algorithms::direct_exchange(call, *send, receive) : algorithms::pairwise_swap(call, receive);
  co_await task;
  if (send && !call.is_inter()) copy_own_block(call, (*send)[call.rank], receive[call.rank]);
}

}  // namespace

Request* barrier(Form form, Communicator& comm) {
  return launch(form, comm, comm.is_inter() ? intercomm::barrier : run_barrier);
}

Request* bcast(Form form, const Buffer& buffer, int root, Communicator& comm) {
  return launch(form, comm, comm.is_inter() ? intercomm::bcast : run_bcast, buffer, root);
}

Request* gather(Form form, const OptionalBuffer& send, const Blocks& receive, int root, Communicator& comm) {
  return launch(form, comm, algorithms::direct_gather, send, receive, root);
}

Request* scatter(Form form, const Blocks& send, const OptionalBuffer& receive, int root, Communicator& comm) {
  return launch(form, comm, algorithms::direct_scatter, send, receive, root);
}

Request* allgather(Form form, const OptionalBuffer& send, const Blocks& receive, Communicator& comm) {
  return launch(form, comm, run_allgather, send, receive);
}

Request* alltoall(Form form, const OptionalBlocks& send, const Blocks& receive, Communicator& comm) {
  return launch(form, comm, run_alltoall, send, receive);
}

}  // namespace skua::coll
