#include "mpi/core/group.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <random>

#include "tests/unit/thrown.hpp"

namespace skua {
namespace {

using Members = std::vector<ProcessId>;

Members random_members(std::mt19937& random) {
  Members members(40);
  std::iota(members.begin(), members.end(), random() % 3);
  if (random() % 4 != 0) std::shuffle(members.begin(), members.end(), random);
  members.resize(random() % members.size());
  return members;
}

int position(const Members& members, ProcessId process) {
  const auto found = std::find(members.begin(), members.end(), process);
  return found == members.end() ? undefined : static_cast<int>(found - members.begin());
}

TEST(Group, SetOperationsAgreeWithALinearModel) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const Members left = random_members(random);
    const Members right = random_members(random);
    Members both;
    Members left_only;
    Members either = left;
    for (const ProcessId process : left)
      (position(right, process) >= 0 ? both : left_only).push_back(process);
    for (const ProcessId process : right) {
      if (position(left, process) < 0) either.push_back(process);
    }
    const Group first(left);
    const Group second(right);
    for (ProcessId process = 0; process < 50; ++process)
      ASSERT_EQ(first.rank_of(process), position(left, process));
    ASSERT_EQ(first.unite(second)->members(), either);
    ASSERT_EQ(first.intersect(second)->members(), both);
    ASSERT_EQ(first.subtract(second)->members(), left_only);
  }
}

TEST(Group, ComparesOrderAndMembers) {
  const Group group({4, 2, 9});
  EXPECT_EQ(group.compare(Group({4, 2, 9})), Similarity::identical);
  EXPECT_EQ(group.compare(Group({2, 4, 9})), Similarity::similar);
  EXPECT_EQ(group.compare(Group({2, 4, 8})), Similarity::unequal);
  EXPECT_EQ(group.compare(Group({4, 2})), Similarity::unequal);
  EXPECT_EQ(group.subtract(group).get(), &Group::empty());
}

TEST(Group, SelectsRanksAndRanges) {
  const Group group({10, 11, 12, 13, 14});
  const Group::Range ranges[] = {{4, 0, -3}, {0, 3, 2}};
  EXPECT_EQ(group.include(group.expand(ranges))->members(), (Members{14, 11, 10, 12}));
  EXPECT_EQ(group.exclude(group.expand(ranges))->members(), Members{13});
  EXPECT_EQ(group.translate(proc_null, group), proc_null);
}

TEST(Group, RefusesBadRanksAndRanges) {
  const Group group({10, 11, 12});
  const auto select = [&](std::vector<Group::Range> ranges) {
    return thrown_by([&] { group.include(group.expand(ranges)); });
  };
  EXPECT_EQ(select({{0, 3, 1}}), ErrorClass::rank);
  EXPECT_EQ(select({{0, 2, 1}, {0, 2, 1}}), ErrorClass::rank);
  EXPECT_EQ(select({{INT_MIN, INT_MAX, 1}}), ErrorClass::rank);
  EXPECT_EQ(select({{0, 2, 0}}), ErrorClass::arg);
  EXPECT_EQ(select({{2, 0, 1}}), ErrorClass::arg);
}

}  // namespace
}  // namespace skua
