#pragma once

#include <string>
#include <string_view>

#include "mpi/check/origin.hpp"

namespace skua {
class Communicator;
}

namespace skua::check {

// What the parameter check_skip can turn off.
enum class Topic { collectives, types, bytes, changes, overlaps, requests, handles, undefined };

// Throws if the list has a word that is no topic.
void skip_topics(std::string_view list);
[[gnu::visibility("hidden")]] inline unsigned skipped_topics = 0;
inline bool is_checked(Topic topic) { return (skipped_topics >> static_cast<unsigned>(topic) & 1U) == 0; }

// One of the calls that a finding is about.
struct Side {
  Origin origin;
  // Such as "has root 0".
  std::string deed;
};

// Ends the job. If several ranks do, the launcher shows the first.
[[noreturn]] void report(Topic topic, std::string_view finding, std::initializer_list<Side> sides);

// Its name, or else its size.
std::string describe(const Communicator& comm);

}  // namespace skua::check
