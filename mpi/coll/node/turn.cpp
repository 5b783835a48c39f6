#include "mpi/coll/node/turn.hpp"

#include "mpi/base/memcheck.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::node {
namespace {

using transport::shm::Mapping;
using transport::shm::SegmentAddress;
using transport::shm::SharedFile;

// The boards that this process has made and still has.
std::atomic<int> boards_led = 0;

}  // namespace

BoardSlot::~BoardSlot() {
  if (counts_against_limit_) --boards_led;
}

Task Turn::queue(const Call& call, Turn& turn, std::size_t bytes) {
  // Making a board costs about as much as it saves in this many small collectives, or in one large one.
  constexpr std::uint64_t price = 16;
  constexpr std::size_t bytes_per_demand = 16 * KiB;
  constexpr int most_refusals = 32;

  BoardSlot& slot = *turn.slot_;
  co_await call.until([&] { return slot.serving_ == turn.ticket_; });
  slot.demand_ += 1 + bytes / bytes_per_demand;
  if (!slot.board_ && slot.demand_ >= price << slot.refusals_) {
    const Call node = call.within_node().aside();
    co_await set_up(node, slot);
    slot.refusals_ = std::min(slot.refusals_ + 1, most_refusals);
  }
  if (!slot.board_) turn.pass_on();
}

// A board that cannot be had, on any rank and for any reason, only means that messages are used.
Task Turn::set_up(const Call& call, BoardSlot& slot) {
  std::optional<SharedFile> file;
  SegmentAddress address;
  Mapping memory;
  if (call.rank == 0 && boards_led < *parameters().coll_node_boards) {
    try {
      transport::shm::Segment segment = file.emplace().append(Board::bytes_for(call.size));
      address = segment.address;
      memory = std::move(segment.mapping);
    } catch (const Error&) {
      address = {};
    }
  }
  co_await algorithms::binomial_bcast(call, Buffer::of_bytes(&address, sizeof address), 0);
  if (address.bytes == 0) co_return;

  std::vector<ProcessId> processes(call.size);
  for (int rank = 0; rank < call.size; ++rank) processes[rank] = call.port.peers().process(call.peer(rank));
  std::unique_ptr<Board> board;
  // Ranks read where they have written, so Memcheck would take one's padding for part of another's data.
  bool is_mapped = !memcheck::is_running;
  try {
    board =
        std::make_unique<Board>(call.rank == 0 ? std::move(memory) : Mapping(address), processes, call.rank);
  } catch (const Error&) {
    is_mapped = false;
  }
  co_await algorithms::agree(call, is_mapped);
  if (!is_mapped) co_return;

  slot.board_ = std::move(board);
  slot.counts_against_limit_ = call.rank == 0;
  if (slot.counts_against_limit_) ++boards_led;
}

}  // namespace skua::coll::node
