#include "mpi/check/report.hpp"

#include <algorithm>
#include <array>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/core/communicator.hpp"
#include "pmix/client/job.hpp"

namespace skua::check {
namespace {

constexpr std::array<std::string_view, 8> topic_names{"collectives", "types",    "bytes",   "changes",
                                                      "overlaps",    "requests", "handles", "undefined"};

}  // namespace

void skip_topics(std::string_view list) {
  for (const std::string& word : split(lower_case(list), ", \t")) {
    const auto* const name = std::ranges::find(topic_names, word);
    if (name == topic_names.end()) {
      std::string valid;
      for (const std::string_view topic : topic_names) valid += concat(valid.empty() ? "" : ", ", topic);
      fail(ErrorClass::arg, "check_skip has '", word, "', but takes only ", valid);
    }
    skipped_topics |= 1U << (name - topic_names.begin());
  }
}

void report(Topic topic, std::string_view finding, std::initializer_list<Side> sides) {
  std::string text = concat("check: ", finding, " [", topic_names[static_cast<std::size_t>(topic)], ']');
  for (const auto& [origin, deed] : sides)
    text += concat("\n  rank ", origin.rank, ": ", origin.describe(), ' ', deed);
  pmix::abort_job(1, text);
}

std::string describe(const Communicator& comm) {
  if (!comm.name.empty()) return comm.name;
  if (comm.is_inter()) return concat("an intercommunicator of ", comm.size() + comm.remote_size(), " ranks");
  return concat("a communicator of ", comm.size(), comm.size() == 1 ? " rank" : " ranks");
}

}  // namespace skua::check
