#include <gtest/gtest.h>

#include "mpi/base/component.hpp"
#include "mpi/base/parameters.hpp"
#include "tests/unit/error_message.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace skua::testing {
namespace {

class Settings : public ::testing::Test {
 protected:
  void read(const std::string& text) { assign_from_file(registry, folder.write("params.conf", text)); }
  std::string error_in(const std::string& text) {
    return error_message([&] { read(text); }).substr(folder.path().size());
  }

  ScratchFolder folder;
  ParameterRegistry registry;
  Parameter<bool> flag{registry, "flag", false, "A flag."};
  Parameter<int> count{registry, "count", 8, "A count.", {1, 16}};
  Parameter<std::size_t> room{registry, "room", 64 * KiB, "A size."};
  Parameter<std::string> word{registry, "word", "auto", "A word."};
};

TEST_F(Settings, StartAtTheirDefaults) {
  EXPECT_FALSE(*flag);
  EXPECT_EQ(*count, 8);
  EXPECT_EQ(*word, "auto");
  EXPECT_EQ(room.text(), "64K");
  EXPECT_EQ(room.source(), "default");
}

TEST_F(Settings, SizesTakeUnits) {
  for (const char* text : {"2097152", "2048k", "2M", "2 MB", "2MiB", " 2m "}) {
    room.assign(text, "test");
    EXPECT_EQ(*room, 2 * MiB) << text;
    EXPECT_EQ(room.text(), "2M");
  }
  room.assign("5G", "test");
  EXPECT_EQ(*room, 5120 * MiB);
}

TEST_F(Settings, BadValuesAreRefusedAndChangeNothing) {
  for (const char* text :
       {"", "K", "-1", "1.5M", "1,000", "4X", "0x10", "99999999999G", "99999999999999999999"}) {
    EXPECT_THROW(room.assign(text, "test"), Error) << text;
  }
  EXPECT_EQ(*room, 64 * KiB);
  EXPECT_EQ(error_message([&] { count.assign("17", "test"); }),
            "count is '17', but must be a whole number from 1 to 16");
  EXPECT_THROW(flag.assign("maybe", "test"), Error);
  Parameter<int> open_ended{registry, "open_ended", 0, ""};
  EXPECT_THROW(open_ended.assign("4294967297", "test"), Error);
}

TEST_F(Settings, FilesReadAsPeopleTypeThem) {
  read("\xEF\xBB\xBF# Site\r\n\r\n\tFLAG\t=\tYes # why\r\ncount=3\rword = \"two words\"");
  EXPECT_TRUE(*flag);
  EXPECT_EQ(*count, 3);
  EXPECT_EQ(*word, "two words");
  EXPECT_EQ(count.source(), folder.path() + "/params.conf:4");
}

TEST_F(Settings, FaultsInFilesNameTheLine) {
  EXPECT_EQ(error_in("\n\ncount 3\n"), "/params.conf:3: expected 'name = value', not 'count 3'");
  EXPECT_EQ(error_in("flag = 2"), "/params.conf:1: flag is '2', but must be true or false");
  EXPECT_EQ(error_in("cuont = 2"), "/params.conf:1: there is no parameter 'cuont'; did you mean count?");
  EXPECT_EQ(error_in("zzzzzzzz = 2"),
            "/params.conf:1: there is no parameter 'zzzzzzzz'; skua-info --params lists them");
  EXPECT_EQ(error_message([&] { assign_from_file(registry, "/dev/zero"); }), "/dev/zero is not UTF-8 text");
}

TEST_F(Settings, VariablesOverrideUnlessEmpty) {
  setenv("SKUA_COUNT", "2", 1);
  setenv("SKUA_ROOM", "", 1);
  assign_from_environment(registry);
  EXPECT_EQ(*count, 2);
  EXPECT_EQ(count.source(), "SKUA_COUNT");
  EXPECT_EQ(*room, 64 * KiB);
}

TEST(Parameters, HaveDistinctNamesHelpAndValidDefaults) {
  const Parameters all;
  for (AnyParameter* parameter : all.registry) {
    EXPECT_EQ(find_parameter(all.registry, parameter->name()), parameter);
    EXPECT_TRUE(parameter->help().ends_with('.')) << parameter->name();
    EXPECT_NO_THROW(parameter->assign(parameter->default_text(), "test"));
  }
}

TEST(Components, AMissingOneGivesAReason) {
  const LoadedComponent component = load_component("transport_pigeon");
  EXPECT_EQ(component.interface, nullptr);
  EXPECT_TRUE(component.reason.ends_with("/lib/skua/components/transport_pigeon.so is not installed"));
}

}  // namespace
}  // namespace skua::testing
