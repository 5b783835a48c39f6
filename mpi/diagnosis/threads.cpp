#include "mpi/diagnosis/threads.hpp"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "mpi/base/hash.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"

namespace skua::diagnosis {
namespace {

// Empty if the thread has gone.
std::string read_file(const std::filesystem::path& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  return text;
}

std::string field_of(const std::string& status, std::string_view name) {
  const std::size_t line = status.find('\n' + std::string(name) + ':');
  if (line == std::string::npos) return "";
  const std::size_t value = line + name.size() + 2;
  return std::string(trim(status.substr(value, status.find('\n', value) - value)));
}

std::uint64_t hexadecimal(const std::string& text) { return std::strtoull(text.c_str(), nullptr, 16); }

bool is_in_private_memory(std::uint64_t address) {
  for (const std::string& line : split(read_file("/proc/thread-self/maps"), "\n")) {
    const std::vector<std::string> words = split(line, " ");
    const std::vector<std::string> bounds = split(words.at(0), "-");
    if (hexadecimal(bounds.at(0)) <= address && address < hexadecimal(bounds.at(1)))
      return words.at(1).ends_with('p');
  }
  return false;
}

// The kernel shows the number of a sleeping thread's system call, and then its arguments.
bool is_parked(const std::filesystem::path& thread) {
  const std::vector<std::string> call = split(read_file(thread / "syscall"), " ");
  if (call.size() < 5 || parse_integer(call[0]) != SYS_futex) return false;
  const std::uint64_t operation = hexadecimal(call[2]);
  const std::uint64_t command = operation & FUTEX_CMD_MASK;
  const bool has_time_limit = hexadecimal(call[4]) != 0;
  if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || has_time_limit) return false;
  // pthread_join and std::future wait as if for any process.
  return (operation & FUTEX_PRIVATE_FLAG) != 0 || is_in_private_memory(hexadecimal(call[1]));
}

// Its handler may wake a thread.
bool has_timer() {
  itimerval timer{};
  getitimer(ITIMER_REAL, &timer);
  return timerisset(&timer.it_value) || !read_file("/proc/self/timers").empty();
}

// A network library may have started the driver's threads, which then look like ours. They wake the
// program's.
bool has_gpu_driver() {
  return std::ranges::any_of(std::array{"libcuda.so.1", "libhsa-runtime64.so.1"}, [](const char* name) {
    void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    return library != nullptr && dlclose(library) == 0;
  });
}

}  // namespace

std::optional<std::uint64_t> signature_of_parked_threads(std::span<const pid_t> waiting) try {
  std::uint64_t signature = 0;
  for (const std::filesystem::path& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    const std::int64_t id = parse_integer(thread.filename().string()).value_or(0);
    if (std::ranges::find(waiting, id) != waiting.end()) continue;
    const std::string status = read_file(thread / "status");
    if (field_of(status, "State").starts_with('Z')) continue;
    if (BlockedSignals::has_started_thread_with(hexadecimal(field_of(status, "SigBlk")))) continue;
    if (!is_parked(thread)) return std::nullopt;
    signature += mix(id, field_of(status, "voluntary_ctxt_switches"));
  }
  if (signature != 0 && (has_timer() || has_gpu_driver())) return std::nullopt;
  return signature;
} catch (const std::filesystem::filesystem_error&) {
  return std::nullopt;
}

}  // namespace skua::diagnosis
