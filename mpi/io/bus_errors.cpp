#include "mpi/io/bus_errors.hpp"

#include <pthread.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <mutex>

namespace skua::io {
namespace {

struct Rescue {
  std::span<const std::byte> mapped;
  sigjmp_buf escape;
};

constinit thread_local std::atomic<Rescue*> rescue = nullptr;

constinit std::mutex handler_mutex;
int handler_users = 0;
struct sigaction programs_action;

void pass_on(int signal, siginfo_t* cause, void* context) {
  const bool was_sent = cause->si_code <= 0;
  if (programs_action.sa_handler == SIG_IGN && was_sent) return;
  if (programs_action.sa_handler == SIG_DFL || programs_action.sa_handler == SIG_IGN) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(signal, cause, context);
  } else {
    programs_action.sa_handler(signal);
  }
}

void on_bus_error(int signal, siginfo_t* cause, void* context) {
  if (Rescue* const own = rescue; own != nullptr && cause->si_code > 0) {
    const auto start = reinterpret_cast<std::uintptr_t>(own->mapped.data());
    if (reinterpret_cast<std::uintptr_t>(cause->si_addr) - start < own->mapped.size())
      siglongjmp(own->escape, 1);
  }
  pass_on(signal, cause, context);
}

// Sends this thread's SIGBUS to on_bus_error for as long as it lives.
class Interception {
 public:
  explicit Interception(Rescue& own) {
    rescue = &own;
    sigemptyset(&bus_error_);
    sigaddset(&bus_error_, SIGBUS);
    sigset_t blocked;
    pthread_sigmask(SIG_UNBLOCK, &bus_error_, &blocked);
    was_blocked_ = sigismember(&blocked, SIGBUS) != 0;

    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    // The escape restores no mask, so the signal must not block itself.
    action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
    const std::lock_guard lock(handler_mutex);
    if (handler_users++ == 0) sigaction(SIGBUS, &action, &programs_action);
  }
  Interception(const Interception&) = delete;
  Interception& operator=(const Interception&) = delete;

  ~Interception() {
    rescue = nullptr;
    if (was_blocked_) pthread_sigmask(SIG_BLOCK, &bus_error_, nullptr);
    const std::lock_guard lock(handler_mutex);
    if (--handler_users != 0) return;
    struct sigaction found{};
    sigaction(SIGBUS, &programs_action, &found);
    // Another thread has set one meanwhile.
    if (found.sa_sigaction != on_bus_error) sigaction(SIGBUS, &found, nullptr);
  }

 private:
  sigset_t bus_error_;
  bool was_blocked_;
};

}  // namespace

bool survives_bus_errors(std::span<const std::byte> mapped, const std::function<void()>& use) {
  Rescue own{mapped, {}};
  const Interception interception(own);
  if (sigsetjmp(own.escape, 0) != 0) return false;
  use();
  return true;
}

}  // namespace skua::io
