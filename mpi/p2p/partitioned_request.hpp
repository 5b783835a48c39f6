#pragma once

#include "mpi/base/scratch.hpp"
#include "mpi/p2p/port.hpp"

// A partitioned send and its receive have a context to themselves, which both work out from the tag and from
// how many requests with that tag came before. So they need no handshake. Ordinary messages go through it:
// once the sender's Division, and then in each round runs of partitions, tagged with the first one's number.
namespace skua::p2p {

// How a buffer is cut up.
struct Division {
  std::size_t partition_bytes = 0;
  std::size_t total_bytes = 0;
};

// What the two ends have in common. Members need the lane's lock.
class PartitionedRequest : public Request, protected Poller {
 public:
  void check_partition(int partition) const;

 protected:
  enum class End { sender, receiver };

  // A message in flight.
  struct Piece {
    Transfer* transfer;
    // For the receiver: where the data belongs, and where it lands if that is not at whole elements.
    std::size_t offset = 0;
    Scratch staging;
  };

  PartitionedRequest(End end, const Buffer& first, int partitions, int peer, int tag, Communicator& comm);

  bool is_idle() const { return pieces_.empty(); }
  std::span<const Piece> pieces_in_flight() const { return std::span(pieces_).subspan(retired_); }
  // Retires complete pieces, oldest first, after showing each to `take`. True if there were any.
  template <class Take>
  bool reap(Take take) {
    const std::size_t before = retired_;
    for (; retired_ < pieces_.size() && pieces_[retired_].transfer->is_complete(); ++retired_) {
      Piece& piece = pieces_[retired_];
      if (const Error* failure = piece.transfer->error()) record(*failure);
      take(piece);
      piece.transfer->abandon();
    }
    if (retired_ == before) return false;
    if (retired_ == pieces_.size()) {
      pieces_.clear();
      retired_ = 0;
    }
    return true;
  }
  void end_round() {
    lane().remove(*this);
    complete();
  }

  const Buffer buffer_;
  const Division division_;
  const int partitions_;
  const int peer_;
  const int tag_;
  Port port_;
  std::vector<Piece> pieces_;

 private:
  static Port open_port(End end, int peer, int tag, Communicator& comm);

  Ref<const Datatype> type_;
  std::size_t retired_ = 0;
};

}  // namespace skua::p2p
