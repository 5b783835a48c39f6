#include <gtest/gtest.h>

#include <set>

#include "mpi/base/parsing.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/options.hpp"
#include "tests/unit/error_message.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace skua::launcher {
namespace {

using testing::error_message;
using Words = std::vector<std::string>;

JobRequest parse(const std::string& line) { return parse_command_line(split(line, " ")); }
std::string fault(const std::string& line) {
  return error_message([&] { parse(line); });
}

TEST(CommandLine, TakesEverySpellingOfTheRankCount) {
  for (const char* count : {"-n 3", "-np 3", "--np 3", "--n 3", "-c 3", "-n3", "--np=3", "-n=3"}) {
    EXPECT_EQ(parse(concat(count, " app")).apps.at(0).rank_count, 3) << count;
  }
}

TEST(CommandLine, LeavesTheProgramsArgumentsAlone) {
  const Words command = {"app", "-n", "5", "--help", "", "a:b", "--"};
  Words words = {"-n", "2", "--"};
  words.insert(words.end(), command.begin(), command.end());
  EXPECT_EQ(parse_command_line(words).apps.at(0).command, command);
}

TEST(CommandLine, ScopesVariables) {
  const JobRequest job =
      parse("-x A=1=2 -x HOME -genv B -2 -env C 3 one : -n 2 -x A=4 -genv D=5 -env E=6 two x");
  EXPECT_EQ(job.defaults.environment, (Environment{{"A", "1=2"}, {"B", "-2"}, {"D", "5"}}));
  EXPECT_EQ(job.apps.at(0).environment, (Environment{{"C", "3"}}));
  EXPECT_EQ(job.apps.at(1).environment, (Environment{{"A", "4"}, {"E", "6"}}));
  EXPECT_EQ(job.apps.at(1).command, (Words{"two", "x"}));
}

TEST(CommandLine, PassesOnOpenMpisParametersUnderTheirOwnNames) {
  EXPECT_EQ(parse("--mca btl ^openib -mca eager_limit 4K --mca pml ob1 app").parameters,
            (Environment{{"OMPI_MCA_btl", "^openib"}, {"OMPI_MCA_pml", "ob1"}, {"SKUA_EAGER_LIMIT", "4K"}}));
}

TEST(CommandLine, ReadsAnAppFile) {
  const testing::ScratchFolder folder;
  const JobRequest job =
      parse("-l --app " + folder.write("apps", "# Coupled\n-n 2 ocean deep\r\n\n-np 1 air\n"));
  ASSERT_EQ(job.apps.size(), 2);
  EXPECT_EQ(job.apps[0].command, (Words{"ocean", "deep"}));
  EXPECT_EQ(job.apps[1].rank_count, 1);
}

TEST(CommandLine, NamesWhatIsWrong) {
  EXPECT_EQ(fault(""), "no program to run; see --help");
  EXPECT_EQ(fault("app : -n 2"), "no program to run; see --help");
  EXPECT_EQ(fault("-n 2 --frob app"), "unknown option --frob; see --help");
  EXPECT_EQ(fault("-nolocal app"), "unknown option -nolocal; see --help");
  EXPECT_EQ(fault("--bind core app"), "unknown option --bind; see --help");
  EXPECT_EQ(fault("-n"), "-n needs a value");
  EXPECT_EQ(fault("--tag-output=1 app"), "--tag-output=1 takes no value");
  EXPECT_EQ(fault("-l -genv A"), "-genv: expected NAME VALUE");
  EXPECT_EQ(fault("-n 0 app"),
            "-n: the number of ranks is '0', but must be a whole number from 1 to 1048576");
  EXPECT_EQ(fault("--mca lanes 99 app"), "--mca: lanes is '99', but must be a whole number from 1 to 16");
  EXPECT_TRUE(fault("--bind-to cor app").starts_with("--bind-to: 'cor' is not one of hwthread, core"));
  EXPECT_EQ(fault("-H a,-oProxyCommand app"), "-H: '-oProxyCommand' is not the name of a host");
}

TEST(CommandLine, HasNoSpellingTwice) {
  std::set<std::string> seen;
  for (const Option& option : options()) {
    for (const std::string& name : split(option.names, " ")) EXPECT_TRUE(seen.insert(name).second) << name;
  }
}

TEST(Hosts, FilesReadInBothFormats) {
  const testing::ScratchFolder folder;
  const std::string own = this_host_name();
  const std::string text =
      "\xEF\xBB\xBFlocalhost\tSlots = 2 max_slots=9 # big\r\n\r\nme@" + own + ":3\n::1\nLOCALHOST : 4";
  EXPECT_EQ(read_hostfile(folder.write("hosts", text)),
            (std::vector<Host>{{"localhost", 2}, {own, 3, "me"}, {"::1", 1}, {"LOCALHOST", 4}}));
}

TEST(Hosts, FaultsNameTheLine) {
  const testing::ScratchFolder folder;
  for (const char* line : {"localhost slots=0", "localhost:two", "localhost 4", "localhost slot=4", "a;b",
                           "-l@a", "a port=0", "a[1-4]", ":4"}) {
    const std::string path = folder.write("hosts", concat("localhost\n", line));
    EXPECT_TRUE(error_message([&] { read_hostfile(path); }).starts_with(path + ":2: ")) << line;
  }
}

}  // namespace
}  // namespace skua::launcher
