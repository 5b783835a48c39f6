#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>

#include "mpi/base/threading.hpp"
#include "transport/shm/mailbox.hpp"
#include "transport/shm/segment.hpp"
#include "transport/transport.hpp"

namespace skua::transport::shm {

// How to reach a process from its own node. It travels as bytes.
struct Contact {
  SegmentAddress mailbox;
  // A random number and where its owner keeps it. Reading it proves that cross-memory attach works, and
  // reaches the right process.
  std::uint64_t token;
  std::uint64_t token_address;

  // Sets up this process's mailbox.
  static Contact create(int lanes);
};

// A process on this node, which may be this one. Any thread may use it.
class Neighbour {
 public:
  explicit Neighbour(const Contact& contact, std::uint64_t name = 0) : contact_(contact), name_(name) {}

  int pid() const { return contact_.mailbox.pid; }
  Mailbox& mailbox();
  bool is_alive() const;
  // As mpirun tells it, when none of its threads is left.
  bool has_ended() const;

  // Where the memory can be touched from this process, for as long as the result is held. Null unless it
  // lies in a shared block.
  std::shared_ptr<std::byte> map(const RemoteMemory& memory);
  // The same through a mapping of its block, even for this process. Null on any failure.
  std::shared_ptr<std::byte> try_to_map_block(const RemoteMemory& memory);

  // Copies `bytes` at `offset` in the remote memory, through a mapping or by cross-memory attach. False if
  // neither is possible.
  bool copy(Direction direction, const RemoteMemory& remote, std::size_t offset, std::byte* local,
            std::size_t bytes);
  bool allows_cross_memory();

 private:
  enum class Permission { unknown, granted, denied };

  bool is_this_process() const;
  std::shared_ptr<std::byte> map_block(const RemoteMemory& memory);
  bool cross_memory_copy(Direction direction, std::uint64_t remote, std::byte* local, std::size_t bytes);

  Contact contact_;
  std::uint64_t name_;
  std::atomic<Permission> cross_memory_ = Permission::unknown;
  OptionalMutex mutex_;
  Mapping mailbox_;
  std::map<std::array<std::uint64_t, 3>, std::shared_ptr<Mapping>> blocks_;  // by offset, address and size
};

}  // namespace skua::transport::shm
