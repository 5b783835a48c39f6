#include "accelerator/queue.hpp"

#include <cstring>

#include "mpi/base/parameters.hpp"
#include "mpi/base/statistics.hpp"

namespace skua::accelerator {
namespace {

// Small transfers pass through pinned memory of our own. The driver stages larger ones as well as we could.
constexpr std::size_t largest_staged = 64 * KiB;
constexpr std::size_t host_stage_bytes = 256 * KiB;

// The driver gives a plain upload below this size to the compute engine, which on a shared GPU first has to
// switch context, at twenty times the cost. Rows with unequal pitches always go to a copy engine.
constexpr std::size_t smallest_copy_engine_upload = 32 * KiB;

}  // namespace

// Only an Error leaves work behind, and that work must not outlive its operands.
Queue::~Queue() {
  if (is_busy_) engine_.wait();
}

void Queue::submitted(Status status, const char* action) {
  is_busy_ = true;
  device_.check(status, action);
}

void Queue::wait() {
  if (!is_busy_) return;
  is_busy_ = false;
  device_.check(engine_.wait(), "finish a transfer");
  for (const Delivery& delivery : deliveries_) std::memcpy(delivery.to, delivery.from, delivery.bytes);
  deliveries_.clear();
  host_stage_used_ = 0;
}

std::byte* Queue::take_host_stage(std::size_t bytes) {
  std::byte*& stage = device_.host_stage_;
  if (stage == nullptr) stage = allocate_host_pages(host_stage_bytes);
  if (host_stage_used_ == 0) device_.pin_locked({stage, host_stage_bytes});
  if (host_stage_used_ + bytes > host_stage_bytes) wait();
  std::byte* taken = stage + host_stage_used_;
  host_stage_used_ += round_up(bytes, cache_line);
  return taken;
}

std::byte* Queue::device_stage() {
  if (device_.device_stage_ == nullptr) {
    device_.device_stage_ = device_.allocate_locked(stage_bytes + max_pieces * sizeof(Piece));
  }
  return device_.device_stage_;
}

void Queue::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes != 0) submitted(engine_.copy(to, from, bytes), "copy");
}

void Queue::copy_rows(const Rows& rows) {
  if (rows.count == 1) return copy(rows.to, rows.from, rows.width);
  submitted(engine_.copy_rows(rows), "copy rows");
}

void Queue::download(std::byte* to, const DeviceRows& from) {
  if (from.bytes() == 0) return;
  add_to(Statistic::device_download_bytes, from.bytes());
  std::byte* target = from.bytes() <= largest_staged ? take_host_stage(from.bytes()) : to;
  copy_rows({target, from.width, from.address, from.pitch, from.width, from.count});
  if (target != to) deliveries_.push_back({to, target, from.bytes()});
}

void Queue::upload(const DeviceRows& to, const std::byte* from) {
  const std::size_t bytes = to.bytes();
  if (bytes == 0) return;
  add_to(Statistic::device_upload_bytes, bytes);
  if (to.count == 1 && bytes >= 2 && bytes < smallest_copy_engine_upload && *parameters().device_two_rows &&
      device_.is_time_sliced()) {
    upload_as_two_rows(to.address, from, bytes / 2);
    if (bytes % 2 != 0) upload_as_two_rows(to.address + bytes - 2, from + bytes - 2, 1);
    return;
  }
  if (bytes <= largest_staged) {
    from = static_cast<std::byte*>(std::memcpy(take_host_stage(bytes), from, bytes));
  }
  copy_rows({to.address, to.pitch, from, to.width, to.width, to.count});
}

void Queue::upload_as_two_rows(std::byte* to, const std::byte* from, std::size_t width) {
  const std::size_t pitch = round_up(width + 1, cache_line);
  std::byte* stage = take_host_stage(2 * pitch);
  std::memcpy(stage, from, width);
  std::memcpy(stage + pitch, from + width, width);
  copy_rows({to, width, stage, pitch, width, 2});
}

void Queue::gather(std::byte* packed, std::span<const Piece> pieces, std::size_t bytes) {
  move_pieces({.gathers = true, .packed = packed, .bytes = bytes}, pieces);
}

void Queue::scatter(std::span<const Piece> pieces, const std::byte* packed, std::size_t bytes) {
  move_pieces({.gathers = false, .packed = const_cast<std::byte*>(packed), .bytes = bytes}, pieces);
}

void Queue::move_pieces(PackJob job, std::span<const Piece> pieces) {
  job.describe(pieces);
  if (pieces.size() > 1) {
    std::byte* table = device_stage() + stage_bytes;
    upload(DeviceRows::run(table, pieces.size_bytes()), std::as_bytes(pieces).data());
    job.pieces = reinterpret_cast<const Piece*>(table);
  }
  submitted(engine_.launch(job), "start the packing kernel");
  add_to(Statistic::device_pack_kernels);
}

void Queue::reduce(const ReduceJob& job) {
  if (job.bytes == 0) return;
  submitted(engine_.launch(job), "start the reduction kernel");
  add_to(Statistic::device_reduction_kernels);
}

}  // namespace skua::accelerator
