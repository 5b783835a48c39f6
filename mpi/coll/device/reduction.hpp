#pragma once

#include "accelerator/jobs.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/coll/call.hpp"
#include "mpi/datatype/reducer.hpp"

// Reductions by kernels that read and write the buffers of all ranks where they lie.
namespace skua::coll::device {

// Whether to call try_to_reduce, which costs an agreement. All ranks get the same answer.
inline bool is_worth_trying(const Call& call, const Reducer& reducer, std::size_t bytes) {
  constexpr std::size_t lowest_threshold = 4 * KiB;
  const bool is_on_one_node = call.board_slot != nullptr && !call.is_far;
  return bytes >= lowest_threshold && bytes >= *parameters().device_reduce_threshold && is_on_one_node &&
         call.size <= accelerator::ReduceJob::max_operands && reducer.op().kind() != Operator::none;
}

// The ranks whose inputs go into a rank's result.
enum class Span { all_ranks, up_to_own, below_own };

// This rank's result is the bytes of the reduced input from `output_start` on that fill `output`: all of them
// in an allreduce, its block in a reduce_scatter. `output` is null on a rank that gets none.
//
// Sets `reduced` alike on all ranks. It is false, and nothing has been written, unless the buffers of every
// rank are on a device, and the others can map them or scratch memory that stands in for them.
Task try_to_reduce(const Call& call, const Reducer& reducer, const Buffer& input, const Buffer* output,
                   std::size_t output_start, bool& reduced, Span span = Span::all_ranks);

}  // namespace skua::coll::device
