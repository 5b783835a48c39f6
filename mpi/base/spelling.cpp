#include "mpi/base/spelling.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "mpi/base/parsing.hpp"

namespace skua {
namespace {

// Whether at most `edits` insertions, deletions, changes or swaps of letters turn one word into the other.
bool is_within(std::string_view a, std::string_view b, std::size_t edits) {
  const std::size_t common = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(common);
  b.remove_prefix(common);
  if (a.empty() || b.empty()) return a.size() + b.size() <= edits;
  if (edits-- == 0) return false;
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return is_within(a.substr(1), b, edits) || is_within(a, b.substr(1), edits) ||
         is_within(a.substr(1), b.substr(1), edits) ||
         (swapped && is_within(a.substr(2), b.substr(2), edits));
}

}  // namespace

const AnyParameter* nearest_parameter(const ParameterRegistry& registry, std::string_view name) {
  const std::string word = lower_case(name);
  for (std::size_t edits = 0; edits <= 3; ++edits) {
    for (const AnyParameter* parameter : registry) {
      // A short name lies close to other MPIs' names, as coll does to fcoll.
      if (parameter->name().size() > 4 * edits && is_within(word, parameter->name(), edits)) return parameter;
    }
  }
  return nullptr;
}

void warn_of_misspelt_variables(const ParameterRegistry& registry) {
  constexpr std::string_view prefix = "SKUA_";
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (!setting.starts_with(prefix)) continue;
    const std::string variable(setting.substr(0, setting.find('=')));
    const AnyParameter* nearest = nearest_parameter(registry, variable.substr(prefix.size()));
    if (nearest == nullptr || nearest->variable() == variable) continue;
    std::fprintf(stderr, "Skua MPI: %s is not a parameter and has no effect; did you mean %s?\n",
                 variable.c_str(), nearest->variable().c_str());
  }
}

}  // namespace skua
