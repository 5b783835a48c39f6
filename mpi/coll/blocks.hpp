#pragma once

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

  // The blocks that were given one by one; else none, and all are like block 0.
  const std::vector<Buffer>& listed() const { return listed_; }

 private:
  Buffer first_;
  Count stride_ = 0;
  std::vector<Buffer> listed_;
};

}  // namespace skua::coll
