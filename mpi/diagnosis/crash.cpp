// Nothing in the handler calls malloc or takes a lock of ours, since the crash may have come from there.

#include "mpi/diagnosis/crash.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <charconv>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <ctime>

#include "mpi/base/memcheck.hpp"
#include "mpi/base/symbols.hpp"
#include "mpi/base/text.hpp"
#include "pmix/client/job.hpp"

namespace skua::diagnosis {
namespace {

constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
constexpr std::size_t spare_stack_bytes = 256 * KiB;
// For each of finding the calls and naming them, which may wait for a lock of the loader's.
constexpr time_t seconds_of_patience = 10;

// Text that always ends in a zero. What does not fit is left out.
class Report {
 public:
  explicit Report(std::span<char> room) : room_(room) {}

  template <class... Pieces>
  void add(const Pieces&... pieces) {
    (add_piece(pieces), ...);
  }
  std::string_view text() const { return {room_.data(), size_}; }

  struct Hexadecimal {
    std::uintptr_t number;
  };

 private:
  void add_piece(std::string_view piece) {
    size_ += piece.copy(&room_[size_], room_.size() - 1 - size_);
    room_[size_] = '\0';
  }
  void add_piece(std::size_t number, int base = 10) {
    std::array<char, 20> digits{};
    add_piece({digits.data(), std::to_chars(digits.begin(), digits.end(), number, base).ptr});
  }
  void add_piece(Hexadecimal address) {
    add_piece("0x");
    add_piece(address.number, 16);
  }

  std::span<char> room_;
  std::size_t size_ = 0;
};

struct {
  pid_t process;
  std::string* heading;
  pmix::RankStatus* status;
  std::atomic<pid_t> thread;
  // Where a second fault or the end of patience leads.
  sigjmp_buf escape;
  std::atomic<bool> may_escape;
  decltype(pmix::RankStatus::crash) own_room;
} constinit crash{};

// Gives up on `step` if it crashes too or takes too long.
[[gnu::noinline]] void attempt(int signal, const auto& step) {
  sigevent event{.sigev_signo = signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = gettid();
  timer_t timer{};
  const itimerspec patience{.it_value = {seconds_of_patience}};
  const bool has_timer = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
  if (sigsetjmp(crash.escape, 1) == 0) {
    crash.may_escape = true;
    if (has_timer) timer_settime(timer, 0, &patience, nullptr);
    step();
  }
  crash.may_escape = false;
  if (has_timer) timer_delete(timer);
}

void add_call(Report& report, const Symbols& symbols, std::uintptr_t address, std::size_t& number) {
  std::array<Symbols::Frame, 8> room;
  for (const auto& [function, file, line] : symbols.frames_at(address, room)) {
    report.add("\n  #", number++, " ", function.empty() ? "??" : function, " at ");
    if (file.empty()) {
      const Module module = Module::of(address);
      report.add(module.name(), module.name().empty() ? "" : "+", Report::Hexadecimal{address - module.base});
    } else {
      report.add(file, ":", line);
    }
  }
}

void write_report(int signal) {
  Report report(crash.status != nullptr ? crash.status->crash : crash.own_room);
  if (crash.status == nullptr) report.add("Skua MPI: signal ", signal, " (", sigdescr_np(signal), "), ");
  report.add(*crash.heading);
  CallStack stack;
  attempt(signal, [&] { stack.capture(true); });
  std::span<const std::uintptr_t> rest = stack.calls();
  std::size_t number = 0;
  attempt(signal, [&] {
    const Symbols symbols;
    while (!rest.empty()) {
      add_call(report, symbols, rest[0], number);
      const auto repeats =
          std::ranges::find_if(rest, [&](auto call) { return call != rest[0]; }) - rest.begin();
      if (repeats > 1) report.add(", again and again");
      rest = rest.subspan(repeats);
    }
  });
  for (const std::uintptr_t address : rest) report.add("\n  #", number++, " ", Report::Hexadecimal{address});
  if (crash.status != nullptr) return;
  report.add("\n");
  [[maybe_unused]] const auto written = write(STDERR_FILENO, report.text().data(), report.text().size());
}

// The signal comes again when the handler returns, so a core dump has its cause and its registers.
void die_on_return(int signal, siginfo_t* cause) {
  sigset_t only{};
  sigaddset(&only, signal);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
  std::signal(signal, SIG_DFL);
  if (cause == nullptr || syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), signal, cause) != 0)
    raise(signal);
}

void on_fatal_signal(int signal, siginfo_t* cause, void* /*context*/) {
  // A child that the rank has forked is not the rank.
  if (getpid() != crash.process) return die_on_return(signal, cause);
  if (pid_t first = 0; crash.thread.compare_exchange_strong(first, gettid())) {
    write_report(signal);
  } else if (first != gettid()) {
    sleep(3 * seconds_of_patience);  // the first thread ends the process meanwhile
  } else if (crash.may_escape) {
    siglongjmp(crash.escape, 1);
  }
  die_on_return(signal, cause);
}

// A handler cannot run on a stack that has overflowed.
void provide_spare_stack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  void* memory = mmap(nullptr, spare_stack_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  stack = {.ss_sp = memory, .ss_size = spare_stack_bytes};
  if (memory != MAP_FAILED) sigaltstack(&stack, nullptr);
}

}  // namespace

void trace_crashes(int rank, pmix::RankStatus* status) {
  // Valgrind prints a trace of its own.
  if (memcheck::is_running) return;
  crash.process = getpid();
  crash.heading = new std::string(concat("stack of rank ", rank, " on ", pmix::host_of(rank), ':'));
  crash.status = status;
  for (const int signal : fatal_signals) {
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    if (signal == SIGSEGV) provide_spare_stack();
    action.sa_sigaction = on_fatal_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    // The job's end, or a handler of the program's, must not cut the report short.
    sigfillset(&action.sa_mask);
    for (const int fatal : fatal_signals) sigdelset(&action.sa_mask, fatal);
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace skua::diagnosis
