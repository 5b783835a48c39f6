#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/node/algorithms.hpp"
#include "mpi/coll/node/meeting.hpp"

namespace skua::coll::node {
namespace {

// A copy to or from a device costs microseconds for every chunk, where a message takes one copy for all.
// A rank with such a buffer says so in the note of its first step, and all ranks turn to messages.
constexpr std::uint64_t use_messages = UINT64_MAX;

bool needs_messages(const Buffer& buffer) { return buffer.device != nullptr && buffer.bytes() > 4 * KiB; }

bool any_asks_for_messages(const Call& call, const Board& board, const Board::Step& step) {
  for (int rank = 0; rank < call.size; ++rank) {
    if (board.note(rank, step.number) == use_messages) return true;
  }
  return false;
}

// The part of a chunk that a buffer has.
std::size_t overlap(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  return offset < buffer.bytes() ? std::min(bytes, buffer.bytes() - offset) : 0;
}

void write_chunk(const Call& call, const Buffer& from, std::size_t offset, std::byte* to, std::size_t bytes) {
  try {
    if (const std::size_t length = overlap(from, offset, bytes))
      p2p::pack_payload(from, offset, {to, length});
  } catch (const Error& error) {
    call.schedule.defer(error);
  }
}

void read_chunk(const Call& call, const Buffer& to, std::size_t offset, const std::byte* from,
                std::size_t bytes) {
  try {
    if (const std::size_t length = overlap(to, offset, bytes))
      p2p::unpack_payload(to, offset, {from, length});
  } catch (const Error& error) {
    call.schedule.defer(error);
  }
}

}  // namespace

Task barrier(const Call& call, Board& board) { co_await call.until(Meeting(call, board)); }

// The others go by the root's size, so that a mismatch is an error and not a hang.
Task bcast(const Call& call, Board& board, const Buffer& buffer, int root) {
  std::size_t total = buffer.bytes();
  if (call.rank != root) {
    co_await call.until([&] { return board.has_published_next(root, call.tag); });
    total = board.next_note(root);
  }
  if (call.rank == root ? needs_messages(buffer) : total == use_messages) [[unlikely]] {
    const Board::Step step = board.plan(call.tag, 0);
    if (call.rank == root) {
      co_await call.until([&] { return board.can_write(step); });
      board.publish(step, use_messages);
    }
    board.retire(step);
    co_await algorithms::binomial_bcast(call, buffer, root);
    co_return;
  }
  if (total > buffer.bytes()) defer_truncation(call, total, buffer.bytes());
  const std::size_t chunk = board.chunk_bytes(total);
  std::size_t offset = 0;
  do {
    const std::size_t bytes = std::min(chunk, total - offset);
    const Board::Step step = board.plan(call.tag, bytes);
    if (call.rank == root) {
      co_await call.until([&] { return board.can_write(step); });
      write_chunk(call, buffer, offset, board.outbox(step), bytes);
      board.publish(step, total);
    } else {
      co_await call.until([&] { return board.has_published(root, step); });
      read_chunk(call, buffer, offset, board.inbox(root, step), bytes);
    }
    board.retire(step);
    offset += bytes;
  } while (offset < total);
}

Task allgather(const Call& call, Board& board, Buffer own, const Blocks& receive, std::size_t longest) {
  const std::size_t chunk = Board::step_limit(call.size);
  for (std::size_t offset = 0; offset < longest; offset += chunk) {
    const std::size_t bytes = std::min(chunk, longest - offset);
    const Board::Step step = board.plan(call.tag, bytes);
    co_await call.until([&] { return board.can_write(step); });
    const bool declines = longest > chunk && needs_messages(own);
    if (!declines) write_chunk(call, own, offset, board.outbox(step), bytes);
    board.publish(step, declines ? use_messages : 0);
    co_await call.until([&] { return board.others_have_published(step); });
    if (longest > chunk && any_asks_for_messages(call, board, step)) [[unlikely]] {
      board.retire(step);
      co_await algorithms::direct_allgather(call, own, receive);
      co_return;
    }
    for (int rank = 0; rank < call.size; ++rank) {
      if (rank != call.rank) read_chunk(call, receive[rank], offset, board.inbox(rank, step), bytes);
    }
    board.retire(step);
  }
}

}  // namespace skua::coll::node
