#include <cstring>

#include "mpi/coll/node/algorithms.hpp"
#include "mpi/coll/reduction_order.hpp"

// Both algorithms publish a round ahead of what they reduce, so that a rank seldom waits.
namespace skua::coll::node {
namespace {

std::size_t whole_units(std::size_t bytes, std::size_t unit) { return std::max(bytes / unit * unit, unit); }

// Published with the operands, in a line that is read anyway, so that ranks that disagree fail at no cost.
std::uint64_t note_for(const Reduction& reduction) {
  return reduction.bytes * operator_count + static_cast<std::uint64_t>(reduction.reducer.op().kind());
}

[[noreturn, gnu::cold]] void fail_mismatch(int rank, std::uint64_t note, const Reduction& reduction) {
  const std::size_t bytes = note / operator_count;
  fail(ErrorClass::truncate, "this rank reduces ", reduction.bytes, " bytes with ",
       reduction.reducer.op().name(), ", but rank ", rank, " has ",
       bytes == reduction.bytes ? "another operation" : "another size or collective",
       "; mpirun --check tells more");
}

// Going on would hang as often as not, because the ranks plan different steps.
void check_notes(const Call& call, Board& board, const Board::Step& step, const Reduction& reduction) {
  for (int rank = 0; rank < call.size; ++rank) {
    if (rank == call.rank || board.note(rank, step.number) == note_for(reduction)) continue;
    const std::uint64_t note = board.note(rank, step.number);
    board.retire(step);
    fail_mismatch(call.peer(rank), note, reduction);
  }
}

// Every rank publishes its whole vector, and those that want the result each compute it.
Task reduce_whole(const Call& call, Board& board, const Reduction& reduction, int root) {
  const std::size_t total = reduction.bytes;
  std::size_t chunk = board.chunk_bytes(total);
  if (total > chunk) chunk = whole_units(chunk, reduction.reducer.unit());

  Board::Step current;
  for (std::size_t ahead = 0; ahead < total + chunk; ahead += chunk) {
    Board::Step next;
    if (ahead < total) {
      const std::size_t bytes = std::min(chunk, total - ahead);
      next = board.plan(bytes);
      if (call.rank != root) {
        co_await call.until([&] { return board.can_write(next); });
        copy_to_shared(board.outbox(next), reduction.in + ahead, bytes);
        board.publish(next, note_for(reduction));
      }
    }
    if (ahead != 0) {
      if (root == every_rank || root == call.rank) {
        const std::size_t offset = ahead - chunk;
        co_await call.until([&] { return board.others_have_published(current); });
        check_notes(call, board, current, reduction);
        combine_in_order(reduction.reducer,
                         {board.inbox(0, current), board.distance(current), call.rank, reduction.in + offset},
                         call.size, reduction.out + offset, std::min(chunk, total - offset));
      }
      board.retire(current);
    }
    current = next;
  }
}

// A vector cut into a slice for each rank, and each slice into a piece for each round.
class Slices {
 public:
  Slices(Bounds bounds, int ranks, std::size_t unit) : bounds_(bounds) {
    std::size_t longest = unit;
    for (int rank = 0; rank < ranks; ++rank) longest = std::max(longest, bounds[rank + 1] - bounds[rank]);
    piece_ = std::min(longest, whole_units(Board::step_limit(ranks) / ranks, unit));
    rounds_ = divide_up(longest, piece_);
  }

  std::size_t rounds() const { return rounds_; }
  std::size_t piece() const { return piece_; }
  std::size_t offset(int rank, std::size_t round) const {
    return std::min(bounds_[rank] + round * piece_, bounds_[rank + 1]);
  }
  std::size_t bytes(int rank, std::size_t round) const {
    return offset(rank, round + 1) - offset(rank, round);
  }

 private:
  Bounds bounds_;
  std::size_t piece_;
  std::size_t rounds_;
};

// Stands for the root of a reduce-scatter, where each rank keeps its slice.
constexpr int no_rank = -2;

// Each rank reduces its own slice. A piece is published in one round, reduced in the next and, unless the
// slices stay scattered, collected in the one after.
Task reduce_slices(const Call& call, Board& board, const Reduction& reduction, Bounds bounds, int root) {
  const Slices slices(bounds, call.size, reduction.reducer.unit());
  const bool collects = root == every_rank || root == call.rank;
  const Scratch own_piece(collects || root == no_rank ? 0 : slices.piece());
  Board::Step operands;
  Board::Step results;
  for (std::size_t round = 0; round < slices.rounds() + 2; ++round) {
    Board::Step next_operands;
    if (round < slices.rounds()) {
      next_operands = board.plan(slices.piece() * call.size);
      co_await call.until([&] { return board.can_write(next_operands); });
      for (int rank = 0; rank < call.size; ++rank) {
        if (rank == call.rank) continue;
        copy_to_shared(board.outbox(next_operands) + rank * slices.piece(),
                       reduction.in + slices.offset(rank, round), slices.bytes(rank, round));
      }
      board.publish(next_operands, note_for(reduction));
    }

    Board::Step next_results;
    if (round >= 1 && round <= slices.rounds()) {
      const std::size_t offset = slices.offset(call.rank, round - 1);
      const std::size_t bytes = slices.bytes(call.rank, round - 1);
      std::byte* out = root == no_rank ? reduction.out + (offset - bounds[call.rank])
                       : collects      ? reduction.out + offset
                                       : own_piece.data();
      co_await call.until([&] { return board.others_have_published(operands); });
      check_notes(call, board, operands, reduction);
      const std::byte* first = board.inbox(0, operands) + call.rank * slices.piece();
      combine_in_order(reduction.reducer, {first, board.distance(operands), call.rank, reduction.in + offset},
                       call.size, out, bytes);
      if (root == no_rank) {
        board.retire(operands);
      } else {
        next_results = board.plan(slices.piece());
        co_await call.until([&] { return board.can_write(next_results); });
        copy_to_shared(board.outbox(next_results), out, bytes);
        board.publish(next_results);
      }
    }

    if (results.number != 0) {
      if (collects) co_await call.until([&] { return board.others_have_published(results); });
      for (int rank = 0; collects && rank < call.size; ++rank) {
        if (rank == call.rank) continue;
        copy_bytes(reduction.out + slices.offset(rank, round - 2), board.inbox(rank, results),
                   slices.bytes(rank, round - 2));
      }
      board.retire(results);
    }
    operands = next_operands;
    results = next_results;
  }
}

Task reduce_even_slices(const Call& call, Board& board, const Reduction& reduction, int root) {
  const std::vector<std::size_t> bounds = even_bounds(reduction.bytes, reduction.reducer.unit(), call.size);
  co_await reduce_slices(call, board, reduction, bounds, root);
}

}  // namespace

// Slicing takes a second step but has a rank read 2 vectors' worth instead of one from each other rank.
Task reduce(const Call& call, Board& board, const Reduction& reduction, int root) {
  constexpr std::size_t bytes_worth_a_step = 8 * KiB;
  if (reduction.bytes * (call.size - 2) <= bytes_worth_a_step)
    return reduce_whole(call, board, reduction, root);
  return reduce_even_slices(call, board, reduction, root);
}

Task reduce_scatter(const Call& call, Board& board, const Reduction& reduction, Bounds bounds) {
  return reduce_slices(call, board, reduction, bounds, no_rank);
}

}  // namespace skua::coll::node
