#pragma once

#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/rma/operation.hpp"

// The messages by which a rank has another work on its own window.
namespace skua::rma {

// A request carries a signal or part of an operation: after the header come the origin's bytes, the bytes to
// compare, and the target as Strided patterns of addresses. After a reply's header comes what was fetched.
struct PacketHeader {
  Action action;
  Signal signal = Signal::none;
  bool is_reply = false;
  bool wants_reply = false;
  bool compares = false;
  std::uint16_t bytes = 0;
  // In a reply: the ErrorClass of the first request since the last reply that failed.
  std::uint16_t failure = 0;
};

class Packet {
 public:
  // The most bytes of a target that one packet covers.
  static constexpr std::size_t data_limit = 32 * KiB;

  std::span<std::byte> span() { return {storage_.data(), size_}; }
  Buffer buffer() { return Buffer::of_bytes(storage_.data(), size_); }
  void resize(std::size_t bytes);

  // Starts the packet anew.
  void begin(const PacketHeader& header);
  std::span<std::byte> append(std::size_t bytes);
  // Adds what follows the header for the packed bytes [offset, offset + bytes) of an operation.
  void append(const Operation& operation, const Buffer& target, std::size_t offset, std::size_t bytes);

  PacketHeader& header() { return *reinterpret_cast<PacketHeader*>(storage_.data()); }
  std::span<std::byte> body() { return span().subspan(sizeof(PacketHeader)); }

  // A request's operation, without its result. The buffers point into the packet.
  struct Decoded {
    Operation operation;
    Buffer target;
    Ref<Datatype> target_type;
  };
  Decoded decode();

 private:
  // It only grows, so that nothing is cleared twice.
  std::vector<std::byte> storage_;
  std::size_t size_ = 0;
};

}  // namespace skua::rma
