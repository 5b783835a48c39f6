// Runs a program's tests on all ranks in step, between MPI_Init_thread and MPI_Finalize.
//   --thread-multiple   asks for MPI_THREAD_MULTIPLE
//   --paused            with an unexpected_limit of 0, keeps all senders paused
//   --no-init           leaves starting and ending MPI to the test

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

constexpr unsigned seconds_per_test = 240;
// A rank that has failed may have left the others waiting for it.
constexpr unsigned seconds_after_failure = 10;
constexpr int failures_shown_per_test = 5;

char last_words[256];

void give_up(int /*signal*/) {
  std::ignore = write(STDERR_FILENO, last_words, std::string_view(last_words).size());
  _exit(EXIT_FAILURE);
}

class Reporter : public testing::EmptyTestEventListener {
 public:
  Reporter() : rank_(world_rank()), comm_(duplicate_world()) {}

 private:
  void OnTestStart(const testing::TestInfo& test) override {
    name_ = text(test.test_suite_name(), ".", test.name());
    failures_ = 0;
    std::snprintf(last_words, sizeof last_words, "[rank %d] %s did not finish\n", rank_, name_.c_str());
    alarm(seconds_per_test);
    if (rank_ == 0) print(text("[ RUN      ] ", name_));
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.skipped() && rank_ == 0) print(result.message());
    if (!result.failed() || ++failures_ > failures_shown_per_test) return;
    print(text("[rank ", rank_, "] ", name_, " at ", result.file_name(), ":", result.line_number(), "\n",
               result.message()));
    alarm(seconds_after_failure);
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    const bool failed = reduce_int(failures_, MPI_MAX, comm_) > 0;
    if (failed) failed_tests_ += " " + name_;
    const char* verdict = failed                     ? "[  FAILED  ] "
                          : test.result()->Skipped() ? "[  SKIPPED ] "
                                                     : "[       OK ] ";
    if (rank_ == 0) print(text(verdict, name_, " (", test.result()->elapsed_time(), " ms)"));
  }

  void OnTestProgramEnd(const testing::UnitTest& tests) override {
    comm_ = Comm();
    if (rank_ != 0) return;
    print(text(tests.test_to_run_count(), " tests on ", world_size(), " ranks; ",
               failed_tests_.empty() ? "none failed" : "failed:" + failed_tests_));
  }

  static void print(const std::string& line) {
    std::fputs((line + '\n').c_str(), stdout);
    std::fflush(stdout);
  }

  int rank_;
  Comm comm_;
  std::string name_;
  int failures_ = 0;
  std::string failed_tests_;
};

// A program that was not redirected would pass its tests on another MPI.
bool expected_library_is_loaded() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  ask(MPI_Get_library_version, version);
  if (std::string_view(version).find("Skua MPI") != std::string_view::npos) return true;
  std::fprintf(stderr, "The loaded library is not Skua MPI but %s\n", version);
  return false;
}

// Meanwhile each rank has an unexpected message from every rank.
int run_with_messages_waiting() {
  const Comm comm = duplicate_world();
  Requests sends;
  for (int rank = 0; rank < world_size(); ++rank)
    sends.push_back(ask(MPI_Isend, nullptr, 0, MPI_INT, rank, 0, comm));
  for (int rank = 0; rank < world_size(); ++rank) ask(MPI_Probe, rank, 0, comm);
  const int status = RUN_ALL_TESTS();
  for (int rank = 0; rank < world_size(); ++rank) ask(MPI_Recv, nullptr, 0, MPI_INT, rank, 0, comm);
  wait_for(sends);
  return status;
}

int run_in_step(int thread_level, bool is_paused) {
  if (ask(MPI_Init_thread, nullptr, nullptr, thread_level) < thread_level) {
    std::fputs("The thread level that was asked for is not provided\n", stderr);
    return EXIT_FAILURE;
  }
  choose_memory_for(world_rank());
  std::signal(SIGALRM, give_up);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new Reporter);
  const int status = reduce_int(is_paused ? run_with_messages_waiting() : RUN_ALL_TESTS(), MPI_MAX);
  MPI_Finalize();
  return status;
}

}  // namespace
}  // namespace skua::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const auto has = [&](std::string_view flag) { return std::find(argv, argv + argc, flag) != argv + argc; };
  if (!skua::test::expected_library_is_loaded()) return EXIT_FAILURE;
  const int thread_level = has("--thread-multiple") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  const int status =
      has("--no-init") ? RUN_ALL_TESTS() : skua::test::run_in_step(thread_level, has("--paused"));
  if (testing::UnitTest::GetInstance()->test_to_run_count() > 0) return status;
  std::fputs("No test matches the filter\n", stderr);
  return EXIT_FAILURE;
}
