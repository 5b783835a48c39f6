#include "mpi/core/memory_kinds.hpp"

#include <algorithm>
#include <array>

#include "accelerator/locate.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/core/session.hpp"

namespace skua::memory_kinds {
namespace {

struct Kind {
  std::string_view name;
  std::array<std::string_view, 3> restrictors;
  bool is_gpu = false;
};

constexpr Kind kinds[] = {{"system"},
                          {"mpi", {"alloc_mem", "win_allocate", "win_allocate_shared"}},
                          {"cuda", {"host", "device", "managed"}, true},
                          {"rocm", {"host", "device", "managed"}, true}};

// What fits an info value in every ABI.
constexpr std::size_t longest_list = 1023;

// `text` is a name and any restrictors, with colons between them.
bool is_supported(std::string_view text) {
  const std::vector<std::string> words = split(lower_case(text), ":");
  if (words.empty()) return false;
  const Kind* kind = std::ranges::find(kinds, words.front(), &Kind::name);
  if (kind == std::end(kinds)) return false;
  const auto is_restrictor = [&](std::string_view word) {
    return std::ranges::count(kind->restrictors, word);
  };
  return std::all_of(words.begin() + 1, words.end(), is_restrictor) &&
         (!kind->is_gpu || accelerator::is_supported(kind->name));
}

}  // namespace

std::string grant(const Info& hints) {
  std::string granted = "mpi,system";
  for (const std::string& kind :
       split(hints.get(supported_key).value_or(*parameters().memory_alloc_kinds), ",")) {
    if (granted.size() + kind.size() >= longest_list) continue;
    if (std::ranges::count(split(granted, ","), kind) == 0 && is_supported(kind)) granted += "," + kind;
  }
  return granted;
}

void keep_assertion(const Info& hints, Info& in_effect) {
  const std::optional<std::string> assertion = hints.get(assertion_key);
  if (assertion && std::ranges::all_of(split(*assertion, ","), is_supported)) {
    in_effect.set(assertion_key, *assertion);
  }
}

void describe(const Group& group, Info& in_effect) {
  const Session* session = Session::find(group.session());
  in_effect.set(supported_key, session != nullptr ? session->memory_kinds() : grant(Info::none()));
}

}  // namespace skua::memory_kinds
