#include "mpi/p2p/match_queue.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <random>

namespace skua::p2p {
namespace {

struct Entry : Queued<Entry> {};

// Fills and drains a queue beside a plain list, deeply enough that the index comes and goes.
void check_against_list(bool holds_receives, unsigned seed) {
  std::mt19937 random(seed);
  const auto draw = [&](bool may_be_wild) {
    const Selector exact{static_cast<int>(random() % 8), static_cast<int>(random() % 64)};
    return may_be_wild && random() % 16 == 0 ? exact.with_wildcards(random() % 4) : exact;
  };
  MatchQueue<Entry> queue;
  std::list<Entry> model;
  for (int step = 0; step < 12000; ++step) {
    const bool filling = step % 6000 < 1500;
    if (random() % 8 < (filling ? 6U : 0U)) {
      model.emplace_back().selector = draw(holds_receives);
      queue.push(model.back());
      continue;
    }
    const Selector wanted = draw(!holds_receives);
    const auto expected = std::find_if(model.begin(), model.end(), [&](const Entry& entry) {
      return holds_receives ? entry.selector.accepts(wanted) : wanted.accepts(entry.selector);
    });
    Entry* found = holds_receives ? queue.find_receive(wanted) : queue.find_message(wanted);
    ASSERT_EQ(found, expected == model.end() ? nullptr : &*expected) << "seed " << seed << ", step " << step;
    if (found == nullptr) continue;
    queue.erase(*found);
    model.erase(expected);
  }
}

TEST(MatchQueue, FindsTheOldestReceiveThatAcceptsAMessage) {
  for (unsigned seed = 1; seed <= 3; ++seed) check_against_list(true, seed);
}

TEST(MatchQueue, FindsTheOldestMessageThatAReceiveAccepts) {
  for (unsigned seed = 1; seed <= 3; ++seed) check_against_list(false, seed);
}

}  // namespace
}  // namespace skua::p2p
