#pragma once

#include <map>

#include "mpi/core/request.hpp"
#include "mpi/rma/operation.hpp"
#include "transport/network/interface.hpp"

namespace skua::transport::network {
class Circuit;
}

namespace skua::rma {

// The network's own reads, writes and atomics on the memory of a window. With RDMA hardware they need nothing
// of the target. Members need the lane's lock. A rank may be any_source, for all.
class NetworkAccess {
 public:
  // Collective, and takes the lock itself. Null if the ranks need no network to reach one another.
  // The network's atomics are not atomic beside a CPU's, so it has them only if all ranks will use no others.
  static std::unique_ptr<NetworkAccess> open(Communicator& comm, const Buffer& own, bool wants_atomics);

  explicit NetworkAccess(Communicator& comm) : comm_(comm) {}

  bool has_atomics() const { return has_atomics_; }

  // As Messenger::submit. False if the operation has to go as messages.
  bool try_submit(int rank, const Operation& operation, const Buffer& target, Request* request);
  bool is_ahead_of(int rank) const;
  void flush(int rank);
  void flush_locally(int rank);

 private:
  struct Target {
    transport::network::Circuit* circuit = nullptr;
    std::unique_ptr<transport::network::RemoteKey> key;
    int unfinished = 0;
    // Those of them that still use the program's buffers.
    int holding = 0;
    int updates = 0;
    bool is_unflushed = false;
  };
  struct Errand;

  Target& target_at(int rank);
  template <class Visit>
  void for_each_target(int rank, Visit visit);

  bool try_to_copy(Target& target, const Operation& operation, const Buffer& remote, Request* request);
  void update_all(Target& target, const Operation& operation, const Buffer& remote);
  void update(Target& target, const Operation& operation, std::size_t offset, std::uint64_t address);
  void start_update(Target& target, const transport::network::Atomic& atomic, std::uint64_t address,
                    std::byte* result);

  Communicator& comm_;
  std::unique_ptr<transport::network::Registration> registration_;
  std::vector<std::string> keys_;
  bool has_atomics_ = false;
  std::map<int, Target> targets_;
};

}  // namespace skua::rma
