#pragma once

#include "mpi/coll/call.hpp"

namespace skua::coll::node {

// A barrier on a board, as a condition to wait for. It leaves `holds`, if that is given, true only if it is
// so on all ranks.
class Meeting {
 public:
  Meeting(const Call& call, Board& board, bool* holds = nullptr)
      : board_(board), step_(board.plan(call.tag, 0)), ranks_(call.size), holds_(holds) {}

  bool operator()() {
    if (!has_come_) {
      if (!board_.can_write(step_)) return false;
      board_.publish(step_, holds_ != nullptr && *holds_ ? 1 : 0);
      has_come_ = true;
      await_own_stamp();
    }
    if (!board_.others_have_published(step_)) return false;
    for (int rank = 0; holds_ != nullptr && rank < ranks_; ++rank)
      *holds_ &= board_.note(rank, step_.number) == 1;
    board_.retire(step_);
    return true;
  }

 private:
  // Reading the others' lines any sooner takes them away while they are being written, which makes a barrier
  // slower. And the last rank to come would leave long before the rest.
  static void await_own_stamp() {
#ifdef __x86_64__
    asm volatile("lock orq $0, (%%rsp); lfence" : : : "memory", "cc");
#endif
  }

  Board& board_;
  Board::Step step_;
  int ranks_;
  bool* holds_;
  bool has_come_ = false;
};

}  // namespace skua::coll::node
