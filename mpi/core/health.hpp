#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/base/process_id.hpp"
#include "mpi/core/extension.hpp"

namespace skua {

class Communicator;

// What the faults that a lane has heard of mean for one of its communicators. It is worked out when somebody
// asks, so a communicator pays nothing until there is a fault. Members need the lane's lock.
class Health {
 public:
  explicit Health(Communicator& comm) : comm_(comm) {}

  const Communicator& communicator() const { return comm_; }

  // For the communicator of a window or a file. It is revoked along with the parent, and its ranks serve one
  // another, so one's failure ends even the messages between the others.
  void follow(const Communicator& parent);
  bool is_follower() const { return leader_.has_value(); }

  bool is_revoked();
  // The members of both groups that have failed, in an order that all processes agree on.
  const std::vector<ProcessId>& failed();

  // Why a message of the program's own can be of no use, whoever it is for.
  std::optional<Error> message_fault();
  // The same for an operation that needs all members. Once this has given a fault, the communicator is
  // broken.
  std::optional<Error> collective_fault();
  // Why it is not worth waiting for a message from any source.
  std::optional<Error> wildcard_fault();
  void throw_collective_fault();

  // This rank has left a collective midway, so what it sent in a later one could be taken for the rest of
  // that.
  bool is_broken() const { return breakage_ != nullptr; }
  void mark_broken(const Error& cause);
  void throw_if_broken() const {
    if (is_broken()) [[unlikely]]
      throw Error(breakage_->cause);
  }
  // Where Communicator::collectives has gone, so that looking for it is the only check that a collective
  // needs.
  ExtensionSlot& broken_collectives() { return breakage_->collectives; }

  // How many of failed() the program has acknowledged.
  std::size_t acknowledged = 0;

 private:
  struct Breakage {
    Error cause;
    ExtensionSlot collectives;
  };

  void catch_up();
  Error failure_of(ProcessId member) const;

  Communicator& comm_;
  std::optional<std::uint64_t> leader_;
  unsigned faults_seen_ = 0;
  unsigned endings_seen_ = 0;
  bool is_revoked_ = false;
  std::vector<ProcessId> failed_;
  std::unique_ptr<Breakage> breakage_;
};

}  // namespace skua
