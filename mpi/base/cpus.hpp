#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace skua {

bool is_amd_cpu();

// How many cores' worth of time this process's control groups (version 1 or 2) allow, such as 0.5 under
// `docker run --cpus 0.5`. Nothing if there is no limit. Tests pass a `root` with their own proc/ and sys/.
std::optional<double> cpu_quota(const std::string& root = "");

// Moves this thread to the CPU whose turn it is among those that it may use, and leaves it free to go.
void move_to_cpu(std::size_t turn);

}  // namespace skua
