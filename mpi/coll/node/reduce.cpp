#include "mpi/coll/node/algorithms.hpp"
#include "mpi/coll/node/reduce_steps.hpp"

// Both algorithms publish a round ahead of what they reduce, so that a rank seldom waits.
namespace skua::coll::node {
namespace {

std::size_t whole_units(std::size_t bytes, std::size_t unit) { return std::max(bytes / unit * unit, unit); }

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
      next = board.plan(call.tag, bytes);
      if (call.rank != root) {
        co_await call.until([&] { return board.can_write(next); });
        publish_operand(board, next, reduction, ahead, bytes);
      }
    }
    if (ahead != 0) {
      if (gets_result(call.rank, root)) {
        const std::size_t offset = ahead - chunk;
        co_await call.until([&] { return board.others_have_published(current); });
        combine_operands(call, board, current, reduction, 0, offset,
                         {reduction.out + offset, std::min(chunk, total - offset)});
      }
      board.retire(current);
    }
    current = next;
  }
}

// The same in one step, where each rank computes only its share.
Task scatter_whole(const Call& call, Board& board, const Reduction& reduction, Bounds bounds) {
  const Board::Step step = board.plan(call.tag, reduction.bytes);
  co_await call.until([&] { return board.can_write(step); });
  publish_operand(board, step, reduction, 0, reduction.bytes);
  co_await call.until([&] { return board.others_have_published(step); });
  const std::size_t start = bounds[call.rank];
  combine_operands(call, board, step, reduction, start, start,
                   {reduction.out, bounds[call.rank + 1] - start});
  board.retire(step);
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

// Each rank reduces its own slice. A piece is published in one round, reduced in the next and, unless the
// slices stay scattered, collected in the one after.
Task reduce_slices(const Call& call, Board& board, const Reduction& reduction, Bounds bounds, int root) {
  const Slices slices(bounds, call.size, reduction.reducer.unit());
  const bool collects = gets_result(call.rank, root);
  const Scratch own_piece(collects || root == no_rank ? 0 : slices.piece());
  Board::Step operands;
  Board::Step results;
  for (std::size_t round = 0; round < slices.rounds() + 2; ++round) {
    Board::Step next_operands;
    if (round < slices.rounds()) {
      next_operands = board.plan(call.tag, slices.piece() * call.size);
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
      combine_operands(call, board, operands, reduction, call.rank * slices.piece(), offset, {out, bytes});
      if (root == no_rank) {
        board.retire(operands);
      } else {
        next_results = board.plan(call.tag, slices.piece());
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

bool is_worth_mapping(const Reduction& reduction) { return reduction.bytes > 64 * KiB; }

Task reduce_long(const Call& call, Board& board, const Reduction& reduction, Bounds bounds, int root) {
  bool reduced = false;
  if (is_worth_mapping(reduction)) co_await try_mapped_reduce(call, board, reduction, bounds, root, reduced);
  if (reduced) co_return;
  Task task = root == no_rank || is_worth_slicing(call, reduction)
                  ? reduce_slices(call, board, reduction, bounds, root)
                  : reduce_whole(call, board, reduction, root);
  co_await task;
}

Task reduce_in_even_slices(const Call& call, Board& board, const Reduction& reduction, int root) {
  const std::vector<std::size_t> bounds = even_bounds(reduction.bytes, reduction.reducer.unit(), call.size);
  co_await reduce_long(call, board, reduction, bounds, root);
}

}  // namespace

Task reduce(const Call& call, Board& board, const Reduction& reduction, int root) {
  if (is_worth_slicing(call, reduction) || is_worth_mapping(reduction))
    return reduce_in_even_slices(call, board, reduction, root);
  return reduce_whole(call, board, reduction, root);
}

Task reduce_scatter(const Call& call, Board& board, const Reduction& reduction, Bounds bounds) {
  constexpr std::size_t worth_leaving_own_share_out = 1 * KiB;
  if (reduction.bytes <= worth_leaving_own_share_out) return scatter_whole(call, board, reduction, bounds);
  return reduce_long(call, board, reduction, bounds, no_rank);
}

}  // namespace skua::coll::node
