// Chooses an algorithm for each reduction, from facts that all ranks share.

#include <numeric>

#include "mpi/coll/choices.hpp"
#include "mpi/coll/cluster/algorithms.hpp"
#include "mpi/coll/device/reduction.hpp"
#include "mpi/coll/intercomm.hpp"
#include "mpi/coll/level.hpp"
#include "mpi/coll/offload/offer.hpp"
#include "mpi/coll/short_cuts.hpp"

namespace skua::coll {
namespace {

Reducer make_reducer(const Op& op, const OptionalBuffer& send, const Buffer& receive) {
  return {op, send ? *send->type : *receive.type};
}

// True if there is nothing to combine.
bool finish_trivially(const Call& call, const OptionalBuffer& send, const Buffer& input,
                      const Buffer& receive) {
  if (call.size == 1 && send) copy_own_block(call, *send, receive);
  return call.size == 1 || input.bytes() == 0;
}

// Reducing within the nodes first takes the ranks out of order, unless each node's are consecutive.
bool goes_by_nodes(const Call& call, const Reducer& reducer) {
  return call.is_far && (reducer.op().is_commutative() || call.placement->is_consecutive());
}

node::BoardSlot* board_slot_for(const Call& call, const Reducer& reducer) {
  const bool has_node_stage = !call.is_far || goes_by_nodes(call, reducer);
  return has_node_stage && node::can_reduce(reducer, call.ranks_on_node()) ? call.board_slot : nullptr;
}

Task run_reduce_scatter(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                        const std::vector<Count>& counts, const Reducer& reducer) {
  const Count total = std::reduce(counts.begin(), counts.end());
  const Buffer input = send ? *send : Buffer::of(receive.address, total, *receive.type);
  if (finish_trivially(call, send, input, receive)) co_return;
  node::Turn turn(board_slot_for(call, reducer));
  co_await turn.come(call, input.bytes());

  std::vector<std::size_t> bounds(call.size + 1);
  for (int rank = 0; rank < call.size; ++rank)
    bounds[rank + 1] = bounds[rank] + counts[rank] * input.type->size();
  if (device::is_worth_trying(call, reducer, input.bytes())) {
    bool reduced = false;
    co_await device::try_to_reduce(call, reducer, input, &receive, bounds[call.rank], reduced);
    if (reduced) co_return;
  }
  Reduction reduction(input, &receive, reducer);
  if (reduction.out == reduction.in) reduction.stage_output();
  Task task = goes_by_nodes(call, reducer) ? cluster::reduce_scatter(call, turn.board(), reduction, bounds)
                                           : level::reduce_scatter(call, turn.board(), reduction, bounds);
  co_await task;
  reduction.deliver();
}

Task run_scan(const Call& call, const OptionalBuffer& send, const Buffer& receive, const Reducer& reducer,
              const bool& inclusive) {
  const Buffer& input = send ? *send : receive;
  if (input.bytes() == 0) co_return;
  const Buffer* output = inclusive || call.rank != 0 ? &receive : nullptr;
  if (call.size > 1 && device::is_worth_trying(call, reducer, input.bytes())) {
    bool reduced = false;
    co_await device::try_to_reduce(call, reducer, input, output, 0, reduced,
                                   inclusive ? device::Span::up_to_own : device::Span::below_own);
    if (reduced) co_return;
  }
  const Reduction reduction(input, output, reducer);
  Task task = call.is_far ? cluster::scan(call, reduction, inclusive)
                          : algorithms::doubling_scan(call, reduction, inclusive);
  co_await task;
  reduction.deliver();
}

Request* launch_scan(Form form, Communicator& comm, const OptionalBuffer& send, const Buffer& receive,
                     const Reducer& reducer, bool inclusive) {
  const auto scan_at_once = [&](const Call& call) {
    return send && short_cut::scan(call, *send, receive, reducer, inclusive);
  };
  if (short_cut::attempt(form, comm, scan_at_once)) return nullptr;
  return launch(form, comm, run_scan, send, receive, reducer, inclusive);
}

Request* launch_reduce(Form form, Communicator& comm, const OptionalBuffer& send, const Buffer& receive,
                       const Reducer& reducer, const int& root) {
  const auto reduce_at_once = [&](const Call& call) {
    return short_cut::reduce(call, send ? *send : receive, receive, reducer, root);
  };
  if (short_cut::attempt(form, comm, reduce_at_once)) return nullptr;
  if (comm.is_inter()) return launch(form, comm, intercomm::reduce, send, receive, reducer, root);
  return offload::launch<run_reduce, offload::reduce>(form, comm, send, receive, reducer, root);
}

}  // namespace

Task run_reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive, const Reducer& reducer,
                const int& root) {
  const Buffer& input = send ? *send : receive;
  if (finish_trivially(call, send, input, receive)) co_return;
  node::Turn turn(board_slot_for(call, reducer));
  co_await turn.come(call, input.bytes());

  const bool collects = gets_result(call.rank, root);
  if (device::is_worth_trying(call, reducer, input.bytes())) {
    bool reduced = false;
    co_await device::try_to_reduce(call, reducer, input, collects ? &receive : nullptr, 0, reduced);
    if (reduced) co_return;
  }
  const Reduction reduction(input, collects ? &receive : nullptr, reducer);
  Task task = goes_by_nodes(call, reducer) ? cluster::reduce(call, turn.board(), reduction, root)
                                           : level::reduce(call, turn.board(), reduction, root);
  co_await task;
  reduction.deliver();
}

Request* reduce(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op, int root,
                Communicator& comm) {
  if (root == proc_null) return stand_by(form, comm);
  const Reducer reducer = make_reducer(op, root == root_rank ? std::nullopt : send, receive);
  return launch_reduce(form, comm, send, receive, reducer, root);
}

Request* allreduce(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op,
                   Communicator& comm) {
  return launch_reduce(form, comm, send, receive, make_reducer(op, send, receive), every_rank);
}

Request* reduce_scatter(Form form, const OptionalBuffer& send, const Buffer& receive,
                        const std::vector<Count>& counts, const Op& op, Communicator& comm) {
  const Reducer reducer = make_reducer(op, send, receive);
  if (comm.is_inter()) return launch(form, comm, intercomm::reduce_scatter, send, receive, counts, reducer);
  return offload::launch<run_reduce_scatter, offload::reduce_scatter>(form, comm, send, receive, counts,
                                                                      reducer);
}

Request* scan(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op,
              Communicator& comm) {
  return launch_scan(form, comm, send, receive, make_reducer(op, send, receive), true);
}

Request* exscan(Form form, const OptionalBuffer& send, const Buffer& receive, const Op& op,
                Communicator& comm) {
  return launch_scan(form, comm, send, receive, make_reducer(op, send, receive), false);
}

}  // namespace skua::coll
