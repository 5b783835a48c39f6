#include "mpi/coll/device/reduction.hpp"

#include <algorithm>
#include <list>

#include "accelerator/queue.hpp"
#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/reduction_order.hpp"
#include "mpi/datatype/device_buffers.hpp"
#include "mpi/p2p/device_mappings.hpp"

namespace skua::coll::device {
namespace {

using accelerator::Export;
using accelerator::ReduceJob;

struct Range {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin >= end; }
};

struct Part {
  Buffer input;
  Buffer output;
  std::size_t output_start;
};

// What a rank tells all the others.
struct Member {
  accelerator::GpuId gpu;
  bool is_time_sliced;
  Export input;
  Export output;
  Range wanted;
};

std::optional<Member> describe(const Part& part, const Reducer& reducer) {
  const auto& [input, output, output_start] = part;
  const auto export_of = [&](const Buffer& buffer) {
    const bool suits = buffer.device == input.device && suits_reduction_kernel(buffer, reducer);
    return suits ? buffer.device->export_range(buffer.data(), buffer.bytes()) : std::nullopt;
  };
  const bool has_output = output.bytes() != 0;
  // A reduce_scatter in place would overwrite input that is yet to be read.
  if (has_output && output.data() == input.data() && output_start != 0) return {};

  const std::optional<Export> exported_input = export_of(input);
  const std::optional<Export> exported_output = has_output ? export_of(output) : Export{};
  if (!exported_input || !exported_output) return {};
  return Member{input.device->gpu(), input.device->is_time_sliced(), *exported_input, *exported_output,
                Range{output_start, output_start + output.bytes()}};
}

// A kernel costs a turn on a time-sliced GPU, so there the lowest rank works for all. Otherwise each does.
Range share_of(int rank, std::span<const Member> members, std::size_t bytes, std::size_t unit) {
  const auto works = [&](const Member& member) {
    return !member.is_time_sliced || &*std::ranges::find(members, member.gpu, &Member::gpu) == &member;
  };
  if (!works(members[rank])) return {};
  const std::size_t workers = std::ranges::count_if(members, works);
  const std::size_t earlier = std::ranges::count_if(members.first(rank), works);
  const std::size_t share = round_up(divide_up(bytes, workers), 256 * unit);
  return {earlier * share, std::min(bytes, (earlier + 1) * share)};
}

// ReductionOrder in postfix form: a leaf completes one subtree for each trailing 1 in its number.
void set_order(ReduceJob& job) {
  const ReductionOrder order(job.input_count);
  for (int leaf = 0; leaf < order.leaves(); ++leaf) {
    const int last_rank = order.first_rank(leaf + 1) - 1;
    job.merges[last_rank] = (order.is_pair(leaf) ? 1 : 0) + std::countr_one(static_cast<unsigned>(leaf));
  }
}

// The buffers of all ranks, as one rank's device sees them.
class Worker {
 public:
  Worker(std::span<const Member> members, int rank, const Part& own) : device_(*own.input.device) {
    for (const Member& member : members) {
      const bool is_own = &member == &members[rank];
      inputs_.push_back(is_own ? own.input.data() : map(member.input));
      if (member.wanted.empty()) continue;
      outputs_.push_back({member.wanted, is_own ? own.output.data() : map(member.output)});
    }
  }

  bool is_ready() const {
    return std::ranges::all_of(mappings_, [](const auto& mapping) { return mapping.address() != nullptr; });
  }

  // One kernel for each stretch of `share` that the same ranks want.
  void reduce(const Reducer& reducer, Range share) const {
    accelerator::Queue queue(device_);
    for (std::size_t at = share.begin; at < share.end;) {
      ReduceJob job{
          .op = reducer.op().kind(), .primitive = reducer.type().primitive(), .bytes = share.end - at};
      for (const std::byte* input : inputs_) job.inputs[job.input_count++] = input + at;
      set_order(job);
      for (const auto& [wanted, address] : outputs_) {
        if (at < wanted.begin || at >= wanted.end) continue;
        job.outputs[job.output_count++] = address + (at - wanted.begin);
        job.bytes = std::min(job.bytes, wanted.end - at);
      }
      queue.reduce(job);
      at += job.bytes;
    }
    queue.wait();
  }

 private:
  struct Output {
    Range wanted;
    std::byte* address;
  };

  std::byte* map(const Export& source) { return mappings_.emplace_back(device_, source).address(); }

  accelerator::Device& device_;
  std::list<accelerator::Mapping> mappings_;
  std::vector<const std::byte*> inputs_;
  std::vector<Output> outputs_;
};

// Leaves `value` true only if it was true on all ranks. No rank goes on before all have come.
Task agree(const Call& call, bool& value) {
  const Buffer flag = Buffer::of_bytes(&value, sizeof value);
  const Reducer conjunction(Op::predefined(Operator::band), Datatype::byte());
  const Reduction agreement(flag, &flag, conjunction);
  co_await algorithms::butterfly_allreduce(call, agreement);
}

}  // namespace

Task try_to_reduce(const Call& call, const Reducer& reducer, const Buffer& input, const Buffer* output,
                   std::size_t output_start, bool& reduced) {
  const Part part{input, output != nullptr ? *output : Buffer{}, output_start};
  const std::optional<Member> self = describe(part, reducer);
  reduced = self.has_value();
  co_await agree(call, reduced);
  if (!reduced) co_return;

  std::vector<Member> members(call.size, *self);
  const Blocks to_all = Blocks::repeat(Buffer::of_bytes(&*self, sizeof(Member)));
  const Blocks from_each(Buffer::of_bytes(members.data(), sizeof(Member)));
  co_await algorithms::direct_exchange(call, to_all, from_each);

  const Range share = share_of(call.rank, members, part.input.bytes(), reducer.unit());
  std::optional<Worker> worker;
  if (!share.empty()) {
    reduced = worker.emplace(members, call.rank, part).is_ready();
    p2p::watch_device_mappings(call.schedule.lane());
  }
  co_await agree(call, reduced);
  if (!reduced) co_return;

  std::optional<Error> failure;
  try {
    if (worker) worker->reduce(reducer, share);
  } catch (const Error& error) {
    failure = error;
  }
  bool succeeded = !failure;
  co_await agree(call, succeeded);
  if (!succeeded)
    throw failure.value_or(Error(ErrorClass::other, "the reduction failed on another rank's GPU"));
}

}  // namespace skua::coll::device
