#pragma once

#include "mpi/coll/device/reduction.hpp"
#include "mpi/coll/node/algorithms.hpp"
#include "mpi/coll/node/meeting.hpp"
#include "mpi/coll/node/reduce_steps.hpp"
#include "mpi/coll/offload/library.hpp"
#include "mpi/coll/team.hpp"

// A blocking collective of one step, on one node, takes about as long to set up as a task as to run. These
// take the same step as its algorithm, so each rank may choose for itself. They do nothing if they return
// false.
namespace skua::coll::short_cut {

template <class Attempt>
[[gnu::flatten]] bool attempt(Form form, Communicator& comm, Attempt run) {
  if (form != Form::blocking || offload::library != nullptr) return false;
  const Guard guard(comm.lane().mutex);
  if (!comm.collectives) return false;
  Team& team = Team::of(comm);
  Schedule schedule(comm.lane(), true, &comm.health);
  const Call call = team.next_call(schedule);
  const bool is_done = call.board_slot != nullptr && !call.is_far && run(call);
  is_done ? team.conclude(schedule) : team.take_back_call();
  return is_done;
}

inline bool barrier(const Call& call) {
  node::Board* board = call.board_slot->board();
  if (board != nullptr) call.schedule.wait(node::Meeting(call, *board));
  return board != nullptr;
}

inline bool bcast(const Call& call, const Buffer& buffer, int root) {
  if (call.size != 2) return false;
  Status status;
  return call.rank == root ? call.port.try_send_alone(buffer, 1 - root, call.tag)
                           : call.port.try_receive(buffer, root, call.tag, status);
}

inline bool reduce(const Call& call, const Buffer& input, const Buffer& output, const Reducer& reducer,
                   int root) {
  node::Board* board = call.board_slot->board();
  const bool collects = gets_result(call.rank, root);
  if (board == nullptr || !input.is_plain() || (collects && !output.is_plain())) return false;
  const Reduction reduction(reducer, input.data(), output.data(), input.bytes());
  if (!node::takes_one_step(call, *board, reduction) ||
      device::is_worth_trying(call, reducer, reduction.bytes))
    return false;

  const node::Board::Step step = board->plan(call.tag, reduction.bytes);
  if (call.rank != root) {
    call.schedule.wait([&] { return board->can_write(step); });
    node::publish_operand(*board, step, reduction, 0, reduction.bytes);
  }
  if (collects) {
    call.schedule.wait([&] { return board->others_have_published(step); });
    node::combine_operands(call, *board, step, reduction, 0, 0, {reduction.out, reduction.bytes});
  }
  board->retire(step);
  return true;
}

inline bool scan(const Call& call, const Buffer& input, const Buffer& output, const Reducer& reducer,
                 bool inclusive) {
  const std::size_t bytes = input.bytes();
  if (call.size != 2 || bytes == 0 || bytes > 1 * KiB || !input.is_plain() || !output.is_plain() ||
      input.address == output.address) {
    return false;
  }
  if (call.rank == 0) {
    if (!call.port.try_send(input, 1, call.tag)) return false;
    if (inclusive) copy_bytes(output.data(), input.data(), bytes);
    return true;
  }
  Status status;
  if (!call.port.try_receive(output, 0, call.tag, status)) return false;
  if (status.bytes < bytes) throw p2p::short_message(status, output);
  if (inclusive) reducer.combine(output.data(), input.data(), output.data(), bytes);
  return true;
}

}  // namespace skua::coll::short_cut
