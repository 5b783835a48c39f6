#include "mpi/base/object.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <thread>
#include <vector>

namespace skua {
namespace {

struct Thing : Object<Thing> {
  Thing() = default;
  explicit Thing(Predefined predefined) : Object(predefined) {}
};

TEST(HandleTable, AgreesWithAMap) {
  static HandleTable table;
  std::map<HandleIndex, void*> model;
  std::vector<char> objects(5000);
  std::mt19937 random(1);
  for (char& object : objects) {
    const HandleIndex index = table.insert(&object);
    ASSERT_GE(index, HandleTable::first_dynamic);
    ASSERT_TRUE(model.emplace(index, &object).second);
    const HandleIndex victim = random() % (index + 1);
    if (model.erase(victim) == 1) table.erase(victim);
  }
  for (HandleIndex index = 0; index < 2 * objects.size(); ++index) {
    ASSERT_EQ(table.find(index), model.contains(index) ? model[index] : nullptr);
  }
  EXPECT_EQ(table.find(~HandleIndex{0}), nullptr);
}

TEST(Object, LivesUntilItsLastReferenceGoes) {
  Ref<Thing> first = make_ref<Thing>();
  const HandleIndex index = first->index();
  Ref<Thing> second = first;
  first = nullptr;
  EXPECT_EQ(Thing::find(index), second.get());
  Thing* held_by_handle = second.detach();
  EXPECT_EQ(Thing::find(index), held_by_handle);
  held_by_handle->release();
  EXPECT_EQ(Thing::find(index), nullptr);
}

TEST(Object, APredefinedOneIsNotCounted) {
  Thing thing(Predefined{5});
  EXPECT_TRUE(Ref<Thing>(thing)->is_predefined());
  EXPECT_EQ(Thing::find(5), &thing);
}

TEST(Object, IsSharedAndMadeByThreadsAtOnce) {
  threads_enabled = true;
  Ref<Thing> shared = make_ref<Thing>();
  const HandleIndex index = shared->index();
  const auto work = [&] {
    std::vector<Ref<Thing>> held;
    for (int round = 0; round < 5000; ++round) {
      held.push_back(shared);
      held.push_back(make_ref<Thing>());
      ASSERT_EQ(Thing::find(held.back()->index()), held.back().get());
    }
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(Thing::find(index), shared.get());
  shared = nullptr;
  EXPECT_EQ(Thing::find(index), nullptr);
  threads_enabled = false;
}

}  // namespace
}  // namespace skua
