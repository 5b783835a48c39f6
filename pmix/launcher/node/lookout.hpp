#pragma once

#include "pmix/launcher/node/share.hpp"
#include "pmix/launcher/tree/tree.hpp"

namespace skua::launcher {

// A node's part in an Inquiry. It tells the head when all of its ranks stall, and puts the head's questions
// to them. A job that runs well costs it one look at shared memory now and then.
class Lookout {
 public:
  Lookout(EventLoop& loop, Tree& tree, const Shares& shares, int milliseconds_between_looks);

 private:
  void look();
  void ask(const Survey& survey);
  void gather();
  void put_question(pmix::Question question) const;

  Tree& tree_;
  const Shares& shares_;
  Milliseconds time_between_looks_;
  // By job and rank, at the last look.
  std::map<std::pair<int, int>, std::uint32_t> pulses_;
  bool is_stalled_ = false;
  Survey survey_;
  std::chrono::steady_clock::time_point asked_at_;
  Event next_look_;
  Event next_gathering_;
};

// How long a rank has to answer, and how long if it has to read debugging information for that.
inline constexpr Milliseconds time_to_answer(500);
inline constexpr Milliseconds time_to_describe(5000);

}  // namespace skua::launcher
