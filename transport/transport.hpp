#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "mpi/base/process_id.hpp"

// How bytes reach another process: reliably and, between two processes on one lane, in order.
// A transport knows nothing of matching. The lane's lock is held for every call.
namespace skua::transport {

// The part of a packet that the layer above defines.
struct Header {
  std::uint64_t context;
  std::int32_t source;
  std::int32_t tag;
};

using PacketKind = std::uint8_t;

struct Packet {
  PacketKind kind;
  Header header;
  // Valid until Receiver::receive returns.
  std::span<const std::byte> payload;
};

// Host memory of another process, as that process describes it.
struct RemoteMemory {
  static constexpr std::uint64_t in_mirror = UINT64_MAX;

  std::uint64_t address = 0;
  // The shared block that holds the address, if `block_bytes` is not 0. Its offset is in the owner's heap, or
  // else `in_mirror`.
  std::uint64_t block_address = 0;
  std::uint64_t block_offset = 0;
  std::uint64_t block_bytes = 0;
};

// Whether the remote memory of a copy is read or written.
enum class Direction : std::uint32_t { read, write };

class Receiver {
 public:
  // May send, but not poll. Returns false to leave this sender's further packets for the next poll.
  virtual bool receive(ProcessId from, const Packet& packet) = 0;

  // These two are for networks. The sender's next packets make up one message.
  virtual void expect_fragments(ProcessId from, const Header& header, std::size_t bytes) = 0;
  // Where in host memory the rest of that message belongs, if it may be put there before it is delivered.
  virtual std::byte* place_of_next_fragment(ProcessId from) = 0;

 protected:
  ~Receiver() = default;
};

// The path to one process.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  // The largest payload of a packet.
  virtual std::size_t payload_limit() const = 0;
  // The message size past which copy() is faster than packets, even with the round trip that it takes.
  virtual std::size_t eager_limit() const = 0;
  // Room for the next packet's payload, or null if the caller must retry after a poll.
  virtual std::byte* reserve(std::size_t bytes) = 0;
  // Sends the packet whose payload has been written to reserve(bytes).
  virtual void commit(PacketKind kind, Header header, std::size_t bytes) = 0;

  // Lets the other process copy() from this memory. If the caller `will_poll` until the copy is over, packets
  // may be faster, and then the address is 0.
  virtual RemoteMemory expose(const std::byte* memory, std::size_t bytes, bool will_poll) = 0;
  // The same promise, made later for all that is exposed so far. The next expose() ends it.
  virtual void promise_to_poll() = 0;
  // Whether the other process has made that promise, and packets are then faster than copy().
  virtual bool prefers_packets(const RemoteMemory& remote, std::size_t bytes) = 0;
  // The other process has asked for packets in place of a copy.
  virtual void note_streaming() {}
  // Copies to or from the other process without packets. False if it cannot.
  virtual bool copy(Direction direction, const RemoteMemory& remote, std::span<std::byte> local) = 0;
  // The same for memory that this process has `mapped`, if there is a chance that the other will take a part.
  virtual bool copy_mapped(Direction /*direction*/, std::uint64_t /*remote*/, std::byte* /*mapped*/,
                           std::span<std::byte> /*local*/) {
    return false;
  }

  // True if what has been committed will arrive even if this process ends.
  virtual bool is_flushed() const = 0;
};

}  // namespace skua::transport
