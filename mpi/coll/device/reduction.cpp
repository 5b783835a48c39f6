#include "mpi/coll/device/reduction.hpp"

#include <algorithm>
#include <list>

#include "accelerator/queue.hpp"
#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/reduction_order.hpp"
#include "mpi/datatype/device_operands.hpp"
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

// What a rank tells all the others.
struct Member {
  accelerator::GpuId gpu;
  bool is_time_sliced;
  Export input;
  Export output;
  Range wanted;
};

// One rank's buffers, in a form that the kernels of all can take.
struct Part {
  std::optional<KernelOperand> input;
  std::optional<KernelOperand> output;

  // Nothing if there is no such form.
  std::optional<Member> prepare(const Reducer& reducer, const Buffer& from, const Buffer& to,
                                std::size_t output_start) {
    const bool has_output = to.bytes() != 0;
    if (from.device == nullptr || (has_output && to.device != from.device)) return {};
    if (!has_reduction_kernel(reducer) || !*parameters().device_ipc) return {};

    const std::optional<Export> exported_input = share(input.emplace(from, reducer));
    if (!exported_input) return {};
    std::optional<Export> exported_output = Export{};
    if (has_output) {
      output.emplace(to, reducer);
      // A reduce_scatter in place would overwrite input that is yet to be read.
      if (output->data() == input->data() && output_start != 0) output->use_scratch();
      exported_output = share(*output);
    }
    if (!exported_output) return {};
    return Member{from.device->gpu(), from.device->is_time_sliced(), *exported_input, *exported_output,
                  Range{output_start, output_start + to.bytes()}};
  }

  // Managed, stream-ordered and VMM memory cannot be exported, but scratch memory can.
  static std::optional<Export> share(KernelOperand& operand) {
    const auto try_export = [&]() -> std::optional<Export> {
      if (operand.data() == nullptr) return {};
      return operand.buffer().device->export_range(operand.data(), operand.buffer().bytes());
    };
    if (std::optional<Export> exported = try_export()) return exported;
    operand.use_scratch();
    return try_export();
  }
};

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

// The order of doubling_scan, for the up to `width` inputs that end with `last`.
void set_window_order(ReduceJob& job, int last, int width) {
  for (int half = 1; half < width && half <= last; half *= 2) {
    set_window_order(job, last - half, half);
    ++job.merges[last];
  }
}

// An exclusive scan puts the windows of 2, 4 and 8 inputs in front of its last one.
void set_scan_order(ReduceJob& job, Span span) {
  const int last = job.input_count - 1;
  if (span == Span::up_to_own) return set_window_order(job, last, ReduceJob::max_operands);
  for (int width = 2; width <= job.input_count; width *= 2) {
    set_window_order(job, job.input_count - width, width);
    ++job.merges[last];
  }
}

// The buffers of all ranks, as one rank's device sees them.
class Worker {
 public:
  Worker(std::span<const Member> members, int rank, const Part& own) : device_(*own.input->buffer().device) {
    for (const Member& member : members) {
      const bool is_own = &member == &members[rank];
      inputs_.push_back(is_own ? own.input->data() : map(member.input));
      if (member.wanted.empty()) continue;
      const auto owner = static_cast<int>(&member - members.data());
      outputs_.push_back({owner, member.wanted, is_own ? own.output->data() : map(member.output)});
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
      for (const auto& [owner, wanted, address] : outputs_) {
        if (at < wanted.begin || at >= wanted.end) continue;
        job.outputs[job.output_count++] = address + (at - wanted.begin);
        job.bytes = std::min(job.bytes, wanted.end - at);
      }
      queue.reduce(job);
      at += job.bytes;
    }
    queue.wait();
  }

  // One kernel for each rank. The last goes first, since a result in place overwrites what later ranks need.
  void scan(const Reducer& reducer, Range share, Span span) const {
    accelerator::Queue queue(device_);
    for (auto output = outputs_.rbegin(); output != outputs_.rend(); ++output) {
      ReduceJob job{.op = reducer.op().kind(),
                    .primitive = reducer.type().primitive(),
                    .bytes = share.end - share.begin,
                    .input_count = span == Span::up_to_own ? output->owner + 1 : output->owner,
                    .output_count = 1,
                    .outputs = {output->address + share.begin}};
      for (int rank = 0; rank < job.input_count; ++rank) job.inputs[rank] = inputs_[rank] + share.begin;
      set_scan_order(job, span);
      queue.reduce(job);
    }
    queue.wait();
  }

 private:
  struct Output {
    int owner;
    Range wanted;
    std::byte* address;
  };

  std::byte* map(const Export& source) { return mappings_.emplace_back(device_, source).address(); }

  accelerator::Device& device_;
  std::list<accelerator::Mapping> mappings_;
  std::vector<const std::byte*> inputs_;
  std::vector<Output> outputs_;
};

// A rank that fails must still meet the others, so its error is put aside.
template <class Work>
std::optional<Error> attempt(Work work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace

Task try_to_reduce(const Call& call, const Reducer& reducer, const Buffer& input, const Buffer* output,
                   std::size_t output_start, bool& reduced, Span span) {
  Part part;
  std::optional<Member> self;
  attempt([&] { self = part.prepare(reducer, input, output != nullptr ? *output : Buffer{}, output_start); });
  reduced = self.has_value();
  co_await algorithms::agree(call, reduced);
  if (!reduced) co_return;

  std::vector<Member> members(call.size, *self);
  const Blocks from_each(Buffer::of_bytes(members.data(), sizeof(Member)));
  co_await algorithms::direct_allgather(call, Buffer::of_bytes(&*self, sizeof(Member)), from_each);

  const Range share = share_of(call.rank, members, input.bytes(), reducer.unit());
  std::optional<Worker> worker;
  reduced = !attempt([&] { part.input->load(); });
  if (reduced && !share.empty()) {
    reduced = worker.emplace(members, call.rank, part).is_ready();
    p2p::watch_device_mappings(call.schedule.lane());
  }
  co_await algorithms::agree(call, reduced);
  if (!reduced) co_return;

  const std::optional<Error> failure = attempt([&] {
    if (worker) span == Span::all_ranks ? worker->reduce(reducer, share) : worker->scan(reducer, share, span);
  });
  bool succeeded = !failure;
  co_await algorithms::agree(call, succeeded);
  if (!succeeded)
    throw failure.value_or(Error(ErrorClass::other, "the reduction failed on another rank's GPU"));
  if (part.output) part.output->store();
}

}  // namespace skua::coll::device
