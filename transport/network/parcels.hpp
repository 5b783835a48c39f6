#pragma once

#include <vector>

#include "mpi/base/list.hpp"
#include "mpi/base/scratch.hpp"
#include "mpi/base/units.hpp"
#include "transport/network/interface.hpp"
#include "transport/transport.hpp"

namespace skua::transport::network {

class Circuit;

// Is called at the end of a poll, with the lane's lock held. It may send.
struct Callback {
  void (*function)(void* argument) = nullptr;
  void* argument = nullptr;

  template <auto function, class Argument>
  static Callback to(Argument& argument) {
    return {[](void* erased) { function(*static_cast<Argument*>(erased)); }, &argument};
  }

  void operator()() const {
    if (function != nullptr) function(argument);
  }
};

enum class Purpose : std::uint8_t {
  packet,
  packet_with_key,  // for a loan that is made of a read
  tail,             // a packet that is all the rest of a message

  // The circuit's own frames, which take no credit. The first two name a loan as their context.
  recall,
  returned,
  credit,
  farewell,  // the sender is done with MPI
  noted,     // the answer of one that is not
};

// What every frame starts with.
struct Head {
  std::uint64_t sender;
  Header header;
  // The sender's frames to this receiver are numbered from 1.
  std::uint32_t number;
  // The weight of all packets that the sender has had from this receiver.
  std::uint32_t credit;
  // If this packet opens a message, how much of that later ones bring.
  std::uint32_t bytes_to_come;
  PacketKind kind;
  Purpose purpose;
  std::uint16_t unused;
};
static_assert(sizeof(Head) == Worker::head_bytes);

// Anything that is given to the network library, in memory that it may use.
struct alignas(cache_line) Parcel : Operation, Linked<Parcel> {
  enum class Errand : std::uint8_t { send, receive_tail, lend, fetch, read, write, update, flush };

  // Enough for an offer with its data, and for any key.
  static constexpr std::size_t small_capacity = 2 * KiB;

  Circuit* circuit;
  Callback callback;
  const Registration* registration;
  // The data, if it is not the body.
  Memory apart;
  RemoteAddress remote;
  // Where to copy the body that a read or an update has filled.
  std::byte* result;
  // The loan that a fetch or a read is for, if any.
  std::uint32_t loan;
  std::uint32_t body_bytes;
  Errand errand;
  bool is_large;
  bool has_departed;
  // The head ends where the parcel does, and the body follows.
  alignas(cache_line) std::byte gap[cache_line - sizeof(Head)];
  Head head;

  std::span<std::byte> body() { return {reinterpret_cast<std::byte*>(this + 1), body_bytes}; }
};

// One lane's parcels. They come in two sizes, and the latest to be given back is the next to be taken.
class Parcels {
 public:
  explicit Parcels(Worker& worker) : worker_(worker), large_capacity_(worker.abilities().frame_limit) {}

  Parcel& take(std::size_t body_bytes);
  void give_back(Parcel& parcel);
  // True if so much is under way that only a circuit with nothing should take more.
  bool is_scarce() const { return bytes_taken_ >= 8 * MiB; }

 private:
  struct Slab {
    Scratch memory;
    std::unique_ptr<Registration> registration;
  };

  std::size_t footprint(bool is_large) const;
  void grow(bool is_large);

  Worker& worker_;
  std::size_t large_capacity_;
  std::size_t bytes_taken_ = 0;
  std::vector<Parcel*> spare_[2];
  std::vector<Slab> slabs_;
};

}  // namespace skua::transport::network
