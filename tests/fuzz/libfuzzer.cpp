// Runs the target that FUZZ_TARGET names, in an empty folder: FUZZ_TARGET=hostfile fuzzer corpus

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "mpi/base/parsing.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

const skua::fuzz::Target* chosen = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const auto& targets = skua::fuzz::targets();
  const std::string name = skua::environment_value("FUZZ_TARGET").value_or("");
  const auto found = std::ranges::find(targets, std::string_view(name), &skua::fuzz::Target::name);
  if (found == targets.end()) {
    for (const auto& target : targets)
      std::fprintf(stderr, "Set FUZZ_TARGET=%s\n", std::string(target.name).c_str());
    std::exit(1);
  }
  chosen = &*found;
  std::filesystem::create_directory("corpus");
  for (int number = 0; const std::string& sample : chosen->samples)
    std::ofstream("corpus/sample" + std::to_string(number++)) << sample;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen->accepts({reinterpret_cast<const char*>(data), size});
  return 0;
}
