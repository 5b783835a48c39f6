#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "mpi/core/group.hpp"
#include "mpi/core/lane.hpp"

namespace skua::check {

// What every memo begins with.
enum class MemoKind : std::uint16_t { statement, leak };

// Sends one lane's memos without ever waiting for their receivers. Members need the lane's lock.
class Courier final : private Poller {
 public:
  static void create_all();
  static Courier& of(const Lane& lane);

  void send(const Group& group, int rank, std::span<const std::byte> memo);

  // Waits until the ranks of this job, which must all be on their way to MPI_Finalize, have read their memos.
  // Takes the locks itself.
  static void deliver_all();

 private:
  explicit Courier(Lane& lane) : lane_(lane) {}

  bool poll() override;
  bool try_send(ProcessId process, std::span<const std::byte> memo);

  void ask_for_echo(ProcessId process);

  struct Backlog {
    // Keeps a process of another job known.
    Ref<const Group> group;
    std::deque<std::vector<std::byte>> memos;
  };

  Lane& lane_;
  std::map<ProcessId, Backlog> backlogs_;
  std::set<ProcessId> addressees_;
};

}  // namespace skua::check
