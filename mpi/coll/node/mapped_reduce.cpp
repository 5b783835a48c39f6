// Reduces with no copy through the board, when all ranks can map each other's vectors. Each rank computes its
// own slice and stores it in every output that wants it.

#include <cstring>

#include "mpi/coll/node/algorithms.hpp"
#include "mpi/coll/node/meeting.hpp"
#include "mpi/coll/node/reduce_steps.hpp"
#include "mpi/coll/reduction_order.hpp"
#include "transport/shm/copy_method.hpp"
#include "transport/shm/exposure.hpp"

namespace skua::coll::node {
namespace {

using transport::RemoteMemory;
using transport::shm::Exposure;

// What a rank publishes. The address of `out` is 0 if no other rank is to write there.
struct Vectors {
  RemoteMemory in;
  RemoteMemory out;

  bool can_be_mapped() const { return in.block_bytes != 0 && (out.address == 0 || out.block_bytes != 0); }
};

// All the ranks' vectors, as this one sees them.
class MappedVectors {
 public:
  // False if a mapping fails.
  bool add(transport::shm::Neighbour& owner, const Vectors& vectors) {
    inputs_.push_back(held_.emplace_back(owner.try_to_map_block(vectors.in)).get());
    if (inputs_.back() == nullptr || vectors.out.address == 0) return inputs_.back() != nullptr;
    outputs_.push_back(held_.emplace_back(owner.try_to_map_block(vectors.out)).get());
    return outputs_.back() != nullptr;
  }
  const std::byte* input(int rank) const { return inputs_[rank]; }
  void add_own(const std::byte* input) { inputs_.push_back(input); }

  // `own_out` is where the slice goes on this rank, if anywhere.
  void reduce(const Reduction& reduction, std::size_t start, std::size_t end, std::byte* own_out) {
    // A piece of the result is still in the first-level cache when it is copied.
    const std::size_t piece = round_up(8 * KiB, reduction.reducer.unit());
    for (const std::byte*& input : inputs_) input += start;
    for (std::byte*& output : outputs_) output += start;
    if (own_out != nullptr) outputs_.insert(outputs_.begin(), own_out);

    for (std::size_t done = 0; done < end - start; done += piece) {
      const std::size_t bytes = std::min(piece, end - start - done);
      std::byte* result = outputs_.front() + done;
      combine_in_order(reduction.reducer, {.listed = inputs_.data()}, static_cast<int>(inputs_.size()),
                       result, bytes);
      for (std::byte* output : std::span(outputs_).subspan(1)) copy_to_shared(output + done, result, bytes);
      for (const std::byte*& input : inputs_) input += bytes;
    }
  }

 private:
  std::vector<std::shared_ptr<std::byte>> held_;
  std::vector<const std::byte*> inputs_;
  std::vector<std::byte*> outputs_;
};

struct Withdrawal {
  Board* board;
  ~Withdrawal() {
    if (board != nullptr) board->withdraw();
  }
};

}  // namespace

Task try_mapped_reduce(const Call& call, Board& board, const Reduction& reduction, Bounds bounds, int root,
                       bool& reduced) {
  const bool collects = gets_result(call.rank, root);
  const std::size_t shown = board.mapping_respite.skips_one(reduction.bytes) ? 0 : reduction.bytes;
  const Exposure input(shown != 0 ? reduction.in : nullptr, shown);
  const bool is_in_place = collects && reduction.out == reduction.in;
  const Exposure apart(collects ? reduction.out : nullptr, collects && !is_in_place ? shown : 0);
  const Exposure& output = is_in_place ? input : apart;
  const Vectors own{input.remote(), output.remote()};
  if (own.can_be_mapped()) input.publish();

  const Board::Step step = board.plan(call.tag, sizeof own);
  co_await call.until([&] { return board.can_write(step); });
  std::memcpy(board.outbox(step), &own, sizeof own);
  board.publish(step, note_for(reduction));
  co_await call.until([&] { return board.others_have_published(step); });
  check_notes(call, board, step, reduction);

  const auto vectors_of = [&](int rank) {
    return p2p::decode<Vectors>({board.inbox(rank, step), sizeof own});
  };
  bool is_possible = true;
  for (int rank = 0; rank < call.size; ++rank) is_possible &= vectors_of(rank).can_be_mapped();
  MappedVectors all;
  reduced = is_possible;
  for (int rank = 0; rank < call.size && reduced; ++rank) {
    if (rank == call.rank) {
      all.add_own(reduction.in);
    } else {
      reduced = all.add(board.member(rank), vectors_of(rank));
    }
  }
  if (reduced && transport::shm::ring_beats_cross_memory()) {
    const int next = (call.rank + 1) % call.size;
    const std::size_t own_start = bounds[call.rank];
    reduced = !board.source_probe.is_better_streamed(vectors_of(next).in.address + own_start,
                                                     all.input(next) + own_start,
                                                     bounds[call.rank + 1] - own_start);
  }
  board.retire(step);
  if (!is_possible) co_return;

  // A fault ends the waits below, and the program may then free its buffers.
  Withdrawal withdrawal{&board};
  co_await call.until(Meeting(call, board, &reduced));
  const std::size_t start = bounds[call.rank];
  const std::size_t end = bounds[call.rank + 1];
  if (reduced) {
    std::byte* own_out = root == no_rank ? reduction.out : collects ? reduction.out + start : nullptr;
    board.store_abroad([&] { all.reduce(reduction, start, end, own_out); });
    co_await barrier(call, board);
  }
  withdrawal.board = nullptr;
  if (!reduced) board.mapping_respite.note_declined();
  if (!reduced || !collects) co_return;
  output.collect(0, start);
  output.collect(end, reduction.bytes);
}

}  // namespace skua::coll::node
