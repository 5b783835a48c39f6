#pragma once

#include "mpi/base/scratch.hpp"
#include "mpi/datatype/reducer.hpp"

namespace skua::coll {

// A rank's part in a reduction, packed and in host memory. So ranks may differ in layout and memory kind
// and still run the same algorithm.
class Reduction {
 public:
  // `output` is null on a rank that gets no result. It may be `input`.
  Reduction(const Buffer& input, const Buffer* output, const Reducer& reducer)
      : reducer(reducer), in(input.data()), bytes(input.bytes()), output_(output) {
    if (!input.is_plain()) [[unlikely]]
      stage_input(input);
    if (output == nullptr) return;
    out = output->data();
    if (!output->is_plain()) [[unlikely]]
      stage_output();
  }

  // One stage of a larger reduction.
  Reduction(const Reducer& reducer, const std::byte* in, std::byte* out, std::size_t bytes)
      : reducer(reducer), in(in), out(out), bytes(bytes) {}

  Buffer input() const { return Buffer::of_bytes(in, bytes); }
  // Where the result is as long as the input.
  Buffer output() const { return Buffer::of_bytes(out, bytes); }

  // Keeps the result apart from the output buffer until deliver().
  void stage_output();
  void deliver() const {
    if (staged_output_.data() != nullptr) [[unlikely]]
      unpack(*output_, 0, staged_output_.span());
  }

  const Reducer& reducer;
  const std::byte* in;
  // May be `in`.
  std::byte* out = nullptr;
  // Of the input.
  std::size_t bytes;

 private:
  void stage_input(const Buffer& input);

  const Buffer* output_ = nullptr;
  Scratch staged_input_;
  Scratch staged_output_;
};

// Stands for the root of an allreduce.
inline constexpr int every_rank = -1;

inline bool gets_result(int rank, int root) { return root == every_rank || root == rank; }

}  // namespace skua::coll
