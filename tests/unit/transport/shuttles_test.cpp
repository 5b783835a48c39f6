#include "transport/shm/shuttles.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

namespace skua::transport::shm {
namespace {

constexpr std::size_t shuttle_bytes = 64;
constexpr std::size_t longest = 4 * shuttle_bytes;

// Two processes, and a model of the bytes that are under way.
class Pair {
 public:
  Pair() {
    for (int end = 0; end < 2; ++end) ends_[end].place(memory_.data(), memory_.size(), end == 0);
  }

  // False if the payload would have to take the ring.
  bool send(int from, std::size_t bytes) {
    const unsigned shuttle = ends_[from].pick(bytes);
    EXPECT_EQ(shuttle == Shuttles::none, ends_[from].room_for(bytes) == 0);
    if (shuttle == Shuttles::none) return false;
    ends_[from].give(shuttle, bytes);
    const std::size_t start = ends_[from].data(shuttle) - memory_.data();
    for (std::size_t byte = start; byte < start + bytes; ++byte) {
      EXPECT_FALSE(is_under_way_.at(byte)) << byte;
      is_under_way_[byte] = true;
    }
    packets_.push_back({1 - from, shuttle, bytes});
    return true;
  }

  void deliver_all() {
    for (const auto [to, shuttle, bytes] : packets_) ends_[to].take(shuttle, bytes);
    packets_.clear();
    is_under_way_.fill(false);
  }

  unsigned room_for(std::size_t bytes) const { return ends_[0].room_for(bytes) + ends_[1].room_for(bytes); }

 private:
  struct Packet {
    int to;
    unsigned shuttle;
    std::size_t bytes;
  };

  std::array<std::byte, Shuttles::count * shuttle_bytes> memory_{};
  std::array<bool, Shuttles::count * shuttle_bytes> is_under_way_{};
  std::array<Shuttles, 2> ends_;
  std::vector<Packet> packets_;
};

TEST(Shuttles, NoHistoryOverlapsPayloadsOrLeavesLongOnesWithoutRoom) {
  std::mt19937 random(1);
  Pair pair;
  const unsigned short_places = pair.room_for(1);
  for (int burst = 0; burst < 2000; ++burst) {
    for (unsigned left = random() % 40; left != 0; --left) {
      const int from = static_cast<int>(random() % 2);
      pair.send(from, 1 + random() % longest);
    }
    pair.deliver_all();
    ASSERT_EQ(pair.room_for(1), short_places);
    ASSERT_GE(pair.room_for(longest), 4);
  }
}

TEST(Shuttles, AnAnswerGoesWhereItsQuestionCame) {
  for (const std::size_t bytes : {std::size_t{1}, shuttle_bytes + 1, 3 * shuttle_bytes, longest}) {
    Pair pair;
    EXPECT_FALSE(pair.send(1, bytes));
    EXPECT_FALSE(pair.send(0, longest + 1));
    EXPECT_TRUE(pair.send(0, bytes));
    pair.deliver_all();
    EXPECT_TRUE(pair.send(1, bytes));
    EXPECT_FALSE(pair.send(1, bytes));
  }
}

}  // namespace
}  // namespace skua::transport::shm
