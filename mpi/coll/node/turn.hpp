#pragma once

#include <memory>

#include "mpi/coll/node/board.hpp"
#include "mpi/core/task.hpp"

namespace skua::coll {
struct Call;
}

namespace skua::coll::node {

// A board, once the collectives that would use it have earned one. Most communicators never do.
class BoardSlot {
 public:
  BoardSlot() = default;
  ~BoardSlot();

  // For a collective that has none ahead of it, and so needs no Turn.
  Board* board() const { return board_.get(); }

 private:
  friend class Turn;

  std::unique_ptr<Board> board_;
  std::uint64_t tickets_ = 0;
  std::uint64_t serving_ = 0;
  std::uint64_t demand_ = 0;
  int refusals_ = 0;
  bool counts_against_limit_ = false;
};

// A collective's place in the queue for a board. Take it before the task first waits: then the queue has
// the order in which the program started the collectives, which is the same on all ranks.
class Turn {
 public:
  explicit Turn(BoardSlot* slot) : slot_(slot), ticket_(slot != nullptr ? slot->tickets_++ : 0) {}
  ~Turn() { pass_on(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  // Waits for the collectives ahead. `bytes` must be the same on all ranks of the node.
  Task come(const Call& call, std::size_t bytes) {
    if (slot_ == nullptr || (slot_->serving_ == ticket_ && slot_->board_)) [[likely]]
      return {};
    return queue(call, *this, bytes);
  }

  // After come(). If it is null it is so on all those ranks, and they use messages.
  Board* board() const { return slot_ != nullptr ? slot_->board_.get() : nullptr; }

 private:
  static Task queue(const Call& call, Turn& turn, std::size_t bytes);
  static Task set_up(const Call& call, BoardSlot& slot);

  void pass_on() {
    if (slot_ != nullptr) ++std::exchange(slot_, nullptr)->serving_;
  }

  BoardSlot* slot_;
  std::uint64_t ticket_;
};

}  // namespace skua::coll::node
