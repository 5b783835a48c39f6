#include <functional>

#include "mpi/core/attributes.hpp"
#include "mpi/core/errhandler.hpp"
#include "mpi/core/error_codes.hpp"
#include "mpi/core/info.hpp"
#include "tests/unit/thrown.hpp"

namespace skua {
namespace {

TEST(Info, KeepsKeysInTheOrderOfTheirFirstSetting) {
  Info info;
  info.set("b", "1");
  info.set("a", "2");
  info.set("b", "3");
  const Ref<Info> copy = info.dup();
  info.erase("b");
  EXPECT_EQ(copy->entries(), (std::vector<Info::Entry>{{"b", "3"}, {"a", "2"}}));
  EXPECT_EQ(info.key(0), "a");
  EXPECT_FALSE(info.get("b"));
  EXPECT_EQ(thrown_by([&] { info.erase("b"); }), ErrorClass::info_nokey);
  EXPECT_EQ(thrown_by([&] { info.key(1); }), ErrorClass::arg);
}

struct TestKeyval : Keyval {
  explicit TestKeyval(std::function<void(void*)> on_delete, bool copies = true)
      : Keyval(Kind::communicator), on_delete(std::move(on_delete)), copies(copies) {}

  std::optional<void*> copy_value(HandleIndex /*owner*/, void* value) const override {
    return copies ? std::optional(value) : std::nullopt;
  }
  void delete_value(HandleIndex /*owner*/, void* value) const override { on_delete(value); }

  std::function<void(void*)> on_delete;
  bool copies;
};

TEST(Attributes, AreDeletedInReverseOrderOfSettingAndOutliveTheirKeyvalsHandle) {
  std::string deleted;
  char values[] = "abc";
  const auto record = [&](void* value) { deleted += *static_cast<char*>(value); };
  AttributeSet set;
  HandleIndex index = 0;
  {
    const auto first = make_ref<TestKeyval>(record);
    const auto second = make_ref<TestKeyval>(record);
    index = first->index();
    set.set(*first, &values[0], 0);
    set.set(*second, &values[1], 0);
    set.set(*first, &values[2], 0);
  }
  EXPECT_NE(Keyval::find(index), nullptr);
  set.clear(0);
  EXPECT_EQ(deleted, "acb");
  EXPECT_EQ(Keyval::find(index), nullptr);
}

TEST(Attributes, CallbacksDecideWhatIsCopiedAndDeleted) {
  const auto kept = make_ref<TestKeyval>([](void*) { fail(ErrorClass::other, "refused"); });
  const auto dropped = make_ref<TestKeyval>([](void*) {}, false);
  AttributeSet original;
  AttributeSet copy;
  original.set(*kept, &copy, 0);
  original.set(*dropped, &copy, 0);
  copy.copy_from(original, 0);
  EXPECT_FALSE(copy.get(*dropped));
  EXPECT_EQ(thrown_by([&] { copy.clear(0); }), ErrorClass::other);
  EXPECT_EQ(copy.get(*kept), &copy);
}

TEST(Attributes, ADeleteCallbackMayDeleteAnotherValue) {
  int deletions = 0;
  AttributeSet set;
  const auto inner = make_ref<TestKeyval>([&](void*) { ++deletions; });
  const auto outer = make_ref<TestKeyval>([&](void*) { set.erase(*inner, 0); });
  set.set(*inner, nullptr, 0);
  set.set(*outer, nullptr, 0);
  set.clear(0);
  EXPECT_EQ(deletions, 1);
}

TEST(ErrorCodes, AddedOnesAreRemovedStringFirstAndClassLast) {
  using namespace error_codes;
  const int error_class = add_class();
  const int code = add_code(error_class);
  set_text(code, "mine");
  EXPECT_EQ(class_of(code), error_class);
  EXPECT_EQ(describe(code), "mine");
  EXPECT_EQ(describe(error_class), "");
  EXPECT_GE(last_used(), error_class);
  EXPECT_EQ(thrown_by([&] { remove_class(error_class); }), ErrorClass::other);
  EXPECT_EQ(thrown_by([&] { remove_code(code); }), ErrorClass::other);
  EXPECT_EQ(thrown_by([&] { set_text(1, "predefined"); }), ErrorClass::arg);
  remove_text(code);
  remove_code(code);
  remove_class(error_class);
  EXPECT_EQ(thrown_by([&] { class_of(code); }), ErrorClass::arg);
}

TEST(ErrorCodes, DescriptionAddsTheLastCauseOfThatClassOnly) {
  error_codes::remember(static_cast<int>(ErrorClass::rank), "MPI_Send: dest is 5");
  EXPECT_EQ(error_codes::describe(static_cast<int>(ErrorClass::rank)), "Invalid rank: MPI_Send: dest is 5");
  EXPECT_EQ(error_codes::describe(static_cast<int>(ErrorClass::tag)), "Invalid tag");
}

TEST(Errhandler, FatalPrintsOneLineAndExitsWithTheClass) {
  const Errhandler::Failure failure{"MPI_Send", static_cast<int>(ErrorClass::rank), "dest is 5", 1};
  Errhandler::returns().handle(0, failure);
  EXPECT_EXIT(Errhandler::fatal().handle(0, failure), testing::ExitedWithCode(failure.code),
              "^Skua MPI: rank 1: MPI_Send: dest is 5 \\(MPI_ERR_RANK\\)\n$");
}

}  // namespace
}  // namespace skua
