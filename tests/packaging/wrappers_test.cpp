#include <gtest/gtest.h>

#include "wrappers/compiler_command.hpp"

namespace skua::wrappers {
namespace {

std::string compiler_if_built_with(const std::string& path) {
  return compiler_command({.default_compiler = path}, {"-c", "a.f90"}).words.front();
}

TEST(Wrappers, LookOnThePathForABuildCompilerThatIsGone) {
  EXPECT_EQ(compiler_if_built_with("/bin/sh"), "/bin/sh");
  EXPECT_EQ(compiler_if_built_with("/no/such/folder/gfortran-13"), "gfortran-13");
  EXPECT_EQ(compiler_if_built_with("cc"), "cc");
}

}  // namespace
}  // namespace skua::wrappers
