#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mpi/base/descriptor.hpp"
#include "mpi/base/units.hpp"

// Memory that each rank shares with mpirun's daemon on its host. Neither ever waits for the other there, so
// it serves a rank that hangs, crashes or is stopped.
namespace skua::pmix {

// Leads a rank to its status.
inline constexpr const char* rank_status_variable = "MPIRUN_RANK_STATUS";

// What mpirun asks of the ranks that wait.
struct alignas(std::uint64_t) Question {
  // 0 while there is no question.
  std::uint32_t round = 0;
  std::uint16_t wants_description = 0;
  // Takes away the limit on unexpected messages.
  std::uint16_t lifts_limit = 0;
};

// A rank's answer. A waiting thread gives it, having polled in vain since it saw the question.
struct Testimony {
  std::uint32_t round = 0;
  // Nothing but another rank can make this one go on.
  bool is_blocked = false;
  // Only the limit on unexpected messages keeps one of its senders waiting.
  bool holds_back = false;
  // Changes if the rank has done anything.
  std::uint32_t signature = 0;
  // Those of all ranks add up to 0 when nothing is on its way through a network.
  std::uint32_t balance = 0;
  // The other jobs that it is connected to, by the low half of a Card's number, and then zeros.
  std::array<std::uint32_t, 64> connected_jobs{};
  // A line for each waiting thread, and then a zero.
  std::array<char, 2 * KiB> description{};
};

// Zeroed memory is a rank that has not started MPI. It takes a page until the rank crashes.
class RankStatus {
 public:
  enum class Phase : int { before, starting, running, after };

  // This process's, or null if mpirun has not started it or is out of its sight.
  static RankStatus* open_own(const std::string& job);

  void testify(const Testimony& testimony);
  // Nothing while it is being written.
  std::optional<Testimony> testimony() const;
  std::string_view crash_report() const;

  std::atomic<Question> question;

  std::atomic<Phase> phase;
  std::atomic<int> pid;
  // How often a process has joined again after leaving, as a new session makes it. Unlike a script's next
  // program, it waits for no other rank.
  std::atomic<int> returns;
  // Changes while a thread is in a long wait.
  std::atomic<std::uint32_t> pulse;
  // The round for which the rank is reading its debugging information.
  std::atomic<std::uint32_t> describing;

 private:
  // Odd while the testimony is being written.
  std::atomic<std::uint32_t> version_;
  Testimony testimony_;

 public:
  // Ends in a zero.
  std::array<char, 32 * KiB> crash;
};

// The daemon's end: the statuses of one job's ranks on its host.
class StatusFile {
 public:
  StatusFile(const std::string& job, std::size_t ranks);
  ~StatusFile();
  StatusFile(const StatusFile&) = delete;
  StatusFile& operator=(const StatusFile&) = delete;

  // Null if the system has refused the file. The job runs all the same.
  RankStatus* at(std::size_t local_rank) const;
  // The value of rank_status_variable.
  std::string address_of(std::size_t local_rank) const;

 private:
  Descriptor file_;
  std::size_t bytes_;
  std::byte* data_ = nullptr;
};

}  // namespace skua::pmix
