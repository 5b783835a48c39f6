#pragma once

#include "mpi/coll/call.hpp"
#include "mpi/coll/node/algorithms.hpp"
#include "mpi/coll/reduction_order.hpp"

// The pieces that the reductions on a board are made of.
namespace skua::coll::node {

// Published with the operands, in a line that is read anyway, so that ranks that disagree fail at no cost.
inline std::uint64_t note_for(const Reduction& reduction) {
  return reduction.bytes * operator_count + static_cast<std::uint64_t>(reduction.reducer.op().kind());
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_mismatch(int rank, std::uint64_t note,
                                                                 const Reduction& reduction) {
  const std::size_t bytes = note / operator_count;
  fail(ErrorClass::truncate, "this rank reduces ", reduction.bytes, " bytes with ",
       reduction.reducer.op().name(), ", but rank ", rank, " has ",
       bytes == reduction.bytes ? "another operation" : "another size or collective",
       "; mpirun --check tells more");
}

// Going on would hang as often as not, because the ranks plan different steps.
inline void check_notes(const Call& call, Board& board, const Board::Step& step, const Reduction& reduction) {
  for (int rank = 0; rank < call.size; ++rank) {
    if (rank == call.rank || board.note(rank, step.number) == note_for(reduction)) continue;
    const std::uint64_t note = board.note(rank, step.number);
    board.retire(step);
    fail_mismatch(call.peer(rank), note, reduction);
  }
}

// Slicing takes a second step but has a rank read 2 vectors' worth instead of one from each other rank.
inline bool is_worth_slicing(const Call& call, const Reduction& reduction) {
  constexpr std::size_t bytes_worth_a_step = 8 * KiB;
  return reduction.bytes * (call.size - 2) > bytes_worth_a_step;
}

inline bool takes_one_step(const Call& call, const Board& board, const Reduction& reduction) {
  return reduction.bytes != 0 && reduction.bytes <= board.chunk_bytes(reduction.bytes) &&
         !is_worth_slicing(call, reduction) && can_reduce(reduction.reducer, call.size);
}

// For a part of the vector that every rank publishes whole.
inline void publish_operand(Board& board, const Board::Step& step, const Reduction& reduction,
                            std::size_t offset, std::size_t bytes) {
  copy_to_shared(board.outbox(step), reduction.in + offset, bytes);
  board.publish(step, note_for(reduction));
}

// Fills `result` from the operands that the others have at `place` in a step, and this rank at `offset` in
// its vector.
inline void combine_operands(const Call& call, Board& board, const Board::Step& step,
                             const Reduction& reduction, std::size_t place, std::size_t offset,
                             std::span<std::byte> result) {
  check_notes(call, board, step, reduction);
  combine_in_order(reduction.reducer,
                   {board.inbox(0, step) + place, board.distance(step), call.rank, reduction.in + offset},
                   call.size, result.data(), result.size());
}

}  // namespace skua::coll::node
