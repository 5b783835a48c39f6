#include "mpi/base/process.hpp"

#include <unistd.h>

#include <array>
#include <atomic>

#include "mpi/base/error.hpp"

namespace skua {
namespace {

constexpr int marking_signal = SIGSTKFLT;
std::atomic<int> blockers = 0;

constexpr std::uint64_t bit_of(int signal) { return std::uint64_t{1} << (signal - 1); }

}  // namespace

BlockedSignals::BlockedSignals() {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, marking_signal);
  ++blockers;
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

BlockedSignals::~BlockedSignals() {
  pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  --blockers;
}

bool BlockedSignals::has_started_thread_with(std::uint64_t mask) {
  constexpr std::uint64_t looked_at =
      bit_of(marking_signal) | bit_of(SIGHUP) | bit_of(SIGPWR) | bit_of(SIGURG);
  return blockers == 0 && (mask & looked_at) == (looked_at ^ bit_of(marking_signal));
}

KeptSignalHandlers::KeptSignalHandlers() : actions_(NSIG) {
  for (int number = 1; number < NSIG; ++number) sigaction(number, nullptr, &actions_[number]);
  sigaltstack(nullptr, &stack_);
}

KeptSignalHandlers::~KeptSignalHandlers() {
  for (int number = 1; number < NSIG; ++number) {
    // Setting one again that is ignored by default would discard it if it is pending.
    struct sigaction now{};
    if (sigaction(number, nullptr, &now) == 0 && now.sa_handler != actions_[number].sa_handler)
      sigaction(number, &actions_[number], nullptr);
  }
  sigaltstack(&stack_, nullptr);
}

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) fail_system("cannot get random bytes");
  return concat(bits[0], '-', bits[1]);
}

}  // namespace skua
