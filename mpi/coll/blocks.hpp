#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "mpi/datatype/buffer.hpp"

namespace skua::coll {

// A buffer for each rank. It is what the plain, v and w forms of a collective have in common.
class Blocks {
 public:
  // For an argument that has no meaning on this rank.
  Blocks() = default;
  // Blocks like `first`, one after the other.
  explicit Blocks(const Buffer& first) : first_(first), stride_(first.count) {}
  explicit Blocks(std::vector<Buffer> blocks) : listed_(std::move(blocks)) {}
  // The same buffer for every rank.
  static Blocks repeat(const Buffer& buffer) {
    Blocks blocks(buffer);
    blocks.stride_ = 0;
    return blocks;
  }

  Buffer operator[](int rank) const {
    return listed_.empty() ? first_.slice(rank * stride_, first_.count) : listed_[rank];
  }

  // The first `ranks` blocks as one buffer, if they follow one another.
  Buffer whole(int ranks) const { return first_.slice(0, ranks * first_.count); }

  // The blocks that were given one by one; else none, and all are like block 0.
  const std::vector<Buffer>& listed() const { return listed_; }

 private:
  Buffer first_;
  Count stride_ = 0;
  std::vector<Buffer> listed_;
};

// Cuts a packed vector into shares: that of rank r is bytes [bounds[r], bounds[r + 1]).
using Bounds = std::span<const std::size_t>;

// Shares that are whole units and about equal.
inline std::vector<std::size_t> even_bounds(std::size_t bytes, std::size_t unit, int ranks) {
  const std::size_t share = round_up(divide_up(bytes, ranks), unit);
  std::vector<std::size_t> bounds(ranks + 1);
  for (int rank = 0; rank <= ranks; ++rank) bounds[rank] = std::min(rank * share, bytes);
  return bounds;
}

// The shares of `ranks` ranks from `first` on, in a buffer of bytes.
inline Buffer share_of(const Buffer& vector, Bounds bounds, int first, int ranks = 1) {
  return Buffer::of_bytes(vector.address + bounds[first], bounds[first + ranks] - bounds[first],
                          vector.device);
}

inline Blocks shares_of(const Buffer& vector, Bounds bounds) {
  std::vector<Buffer> shares(bounds.size() - 1);
  for (int rank = 0; rank < std::ssize(shares); ++rank) shares[rank] = share_of(vector, bounds, rank);
  return Blocks(std::move(shares));
}

}  // namespace skua::coll
