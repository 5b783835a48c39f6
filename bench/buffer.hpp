#pragma once

#include <cstddef>
#include <functional>

#include "memory.hpp"

namespace bench {

// What a buffer holds, double by double. The values are whole numbers, so sums are exact in any order.
using Values = std::function<double(std::size_t index)>;

// Values that are never zero and that differ from those of any other origin.
Values values_of(int origin);

// Bytes for MPI to read or write, with the values that they hold after a correct operation.
class Buffer {
 public:
  // It starts `offset` bytes into its allocation.
  Buffer(const Memory& memory, std::size_t bytes, Values values, std::size_t offset = 0);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  void* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }

  // Stores the values times `scale`. A new scale shows up data that is left over from an earlier round.
  void fill(double scale);
  void clear() { memory_.set(data_, 0, bytes_); }
  // Dirties every cache line, as a program does that computes what it sends.
  void rewrite();
  // An ordinary store to each cache line, which changes it, or a load from each. They spare device memory.
  void update();
  void consult() const;
  // Throws unless the buffer holds its values times `scale`.
  void verify(double scale) const;

 private:
  const Memory& memory_;
  std::size_t bytes_;
  Values values_;
  std::byte* allocation_;
  std::byte* data_;
  unsigned rewrites_ = 0;
};

}  // namespace bench
