#pragma once

#include <csignal>
#include <cstdint>
#include <string>
#include <vector>

namespace skua {

// Blocks signals in this thread while it lives. A thread started meanwhile keeps them blocked. One that Linux
// never sends stays open, which tells such threads, the libraries' too, from the program's.
class [[nodiscard]] BlockedSignals {
 public:
  BlockedSignals();
  ~BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

  // `mask` is as /proc shows it. While any of these objects lives there is no telling, and this says no.
  static bool has_started_thread_with(std::uint64_t mask);

 private:
  sigset_t before_{};
};

// Puts the program's signal handlers back as they were, after a library that takes them has been loaded.
class [[nodiscard]] KeptSignalHandlers {
 public:
  KeptSignalHandlers();
  ~KeptSignalHandlers();
  KeptSignalHandlers(const KeptSignalHandlers&) = delete;
  KeptSignalHandlers& operator=(const KeptSignalHandlers&) = delete;

 private:
  std::vector<struct sigaction> actions_;
  stack_t stack_{};
};

// The null-terminated array that C interfaces take. It points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);

// 128 bits that nobody can guess, as text.
std::string random_token();

// Only a code's low byte reaches the shell, and a failure such as 256 must not read as success there.
constexpr int exit_status_for(int code) { return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff; }

}  // namespace skua
