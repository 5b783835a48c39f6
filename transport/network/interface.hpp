#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "accelerator/native_memory.hpp"
#include "mpi/base/units.hpp"

// What a network component provides. It is mechanism only: order, flow control and parting are the library's.
// Nothing here throws. One thread at a time uses a Worker and what belongs to it.
namespace skua::transport::network {

using Memory = accelerator::NativeMemory;
using accelerator::MemoryKind;

// Linux's TCP works in bursts of whole packets, up to 64 KiB, and each costs microseconds however short it
// is. This much fits one with all headers, in packets of 1,500 bytes or of 9,000.
inline constexpr std::size_t socket_burst = 61 * KiB;
// Up to here, a second frame costs more than copying all of the first.
inline constexpr std::size_t socket_frame_limit = 3 * socket_burst;

// What became of a call. After `posted`, and only then, a later poll finishes its Operation.
enum class Outcome : std::uint8_t { done, posted, retry, failed };

struct Operation {
  // For the component, while the operation is posted.
  alignas(16) std::byte scratch[192];
};

// Memory that the network may use for as long as this lives.
class Registration {
 public:
  virtual ~Registration() = default;
  // Lets others reach the memory.
  virtual std::string key() const noexcept = 0;
};

// Another process's Registration, ready for use.
class RemoteKey {
 public:
  virtual ~RemoteKey() = default;
};

struct RemoteAddress {
  const RemoteKey* key;
  std::uint64_t address;
};

// The head and the body lie in `registration`, one after the other, unless the body is `apart`.
struct Frame {
  std::span<const std::byte> head;
  std::span<const std::byte> body;
  const Registration* registration;
  bool is_apart;
};

// Data that another process has lent. It must be fetched or declined.
enum class Loan : std::uintptr_t { none };

// There are no bitwise ones, because Debian 12's UCX ignores their operand.
enum class AtomicOperator : std::uint8_t { add, swap, compare_and_swap };

// An operation on an aligned integer of 4 or 8 bytes. It is atomic only among others of its kind.
struct Atomic {
  AtomicOperator op;
  std::uint8_t bytes;
  alignas(8) std::byte operand[8];
  alignas(8) std::byte compare[8];
  alignas(8) std::byte result[8];
};

// The way to one other Worker. Frames may arrive in any order. All that a call is given must stay as it is
// until its operation is over.
class Link {
 public:
  virtual ~Link() = default;

  virtual Outcome send(const Frame& frame, Operation& operation) noexcept = 0;
  // Sends a short frame from anywhere in host memory, but only if that is done on return.
  virtual bool try_send(std::span<const std::byte> head, std::span<const std::byte> body) noexcept = 0;
  // Says that a frame has come from the other Worker.
  virtual void note_contact() noexcept {}

  // If the library has tails: sends host memory to the receive_tail() with this tag, which may come later.
  virtual Outcome send_tail(std::uint64_t /*tag*/, const Memory&, Operation&) noexcept {
    return Outcome::failed;
  }

  // These three are for a library that has a rendezvous of its own. Without, loans are made of reads.
  // Sends a short frame with a Loan of `data`. The operation is over when that has been fetched or declined.
  virtual Outcome lend(const Frame&, const Memory& /*data*/, Operation&) noexcept { return Outcome::failed; }
  // `into` has the size of the loan.
  virtual Outcome fetch(Loan, const Memory& /*into*/, Operation&) noexcept { return Outcome::failed; }
  virtual void decline(Loan) noexcept {}

  // Null if it cannot be used.
  virtual std::unique_ptr<RemoteKey> import_key(std::string_view key) noexcept = 0;
  // `registration` holds the local memory, or is null.
  virtual Outcome read(const Memory& into, const Registration* registration, RemoteAddress from,
                       Operation& operation) noexcept = 0;
  virtual Outcome write(const Memory& from, const Registration* registration, RemoteAddress to,
                        Operation& operation) noexcept = 0;
  virtual Outcome update(Atomic& atomic, const Registration& registration, RemoteAddress at,
                         Operation& operation) noexcept = 0;
  // Is over when all operations that are over have had their effect at the other end.
  virtual Outcome flush(Operation& operation) noexcept = 0;
};

// What a Worker reports, mostly while it is polled.
class Listener {
 public:
  // The spans are valid during the call.
  virtual void on_frame(std::span<const std::byte> head, std::span<const std::byte> body,
                        Loan loan) noexcept = 0;
  // `failure` is null if all went well.
  virtual void on_finished(Operation& operation, const char* failure) noexcept = 0;
  virtual void on_broken(void* link_owner, const char* failure) noexcept = 0;

 protected:
  ~Listener() = default;
};

struct Abilities {
  // The largest body of a frame, and the largest message that is faster as frames than as a loan.
  std::size_t frame_limit;
  std::size_t eager_limit;
  // The most bytes of one loan, read or write.
  std::size_t transfer_limit;
  bool sends_bodies_apart;
  bool has_tails;
  bool has_loans;
  bool has_atomics;
  // Whether the library may abort this process if another dies while they connect.
  bool has_fragile_handshake;
  // A set of bit(kind).
  unsigned memory_kinds;

  static constexpr unsigned bit(MemoryKind kind) { return 1U << static_cast<unsigned>(kind); }
};

// One lane's end of the network.
class Worker {
 public:
  // Every frame's head has this size.
  static constexpr std::size_t head_bytes = 40;

  virtual ~Worker() = default;

  virtual Abilities abilities() const noexcept = 0;
  // Such as "libfabric 1.17 (provider tcp)".
  virtual std::string description() const noexcept = 0;
  virtual std::string address() const noexcept = 0;
  // Why the last call failed.
  virtual const char* failure() const noexcept = 0;

  // These give null on failure.
  virtual std::unique_ptr<Link> connect(std::string_view address, bool is_on_this_node,
                                        void* owner) noexcept = 0;
  virtual std::unique_ptr<Registration> register_memory(const Memory& memory, bool for_others) noexcept = 0;

  virtual Outcome receive_tail(std::uint64_t /*tag*/, const Memory& /*into*/, Operation&) noexcept {
    return Outcome::failed;
  }
  // Makes that operation fail, unless the tail has begun to arrive.
  virtual void forgo_tail(Operation&) noexcept {}

  virtual void report_to(Listener& listener) noexcept = 0;
  // Not 0 if anything happened.
  virtual unsigned poll() noexcept = 0;
};

class Library {
 public:
  // Null on failure, with the cause in `reason`.
  virtual std::unique_ptr<Worker> open_worker(std::string& reason) noexcept = 0;

 protected:
  ~Library() = default;
};

}  // namespace skua::transport::network
