#include "mpi/io/direct.hpp"

#include <algorithm>
#include <climits>
#include <optional>

#include "mpi/base/scratch.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::io {
namespace {

using Bytes = std::span<std::byte>;

// A system call costs about as much as passing over this many bytes of the page cache.
constexpr std::size_t call_in_bytes = 4 * KiB;
// Sieving makes calls of its own, which fewer runs than this do not pay for.
constexpr std::size_t fewest_sieved_runs = 4;
// Using a mapping safely takes about five calls.
constexpr std::size_t shortest_mapped_read = 5 * call_in_bytes;
// The kernel gathers runs of memory this long faster than they can be packed and copied again.
constexpr std::size_t shortest_vectored_run = 1 * KiB;
// What is packed at a time: little enough to stay in the cache, or enough to pay for a device's latency.
constexpr std::size_t host_stage = 256 * KiB;
constexpr std::size_t device_stage = 4 * MiB;
// What is mapped in at a time.
constexpr Offset mapped_window = 2 * MiB;
static_assert(MappedRegion::size % mapped_window == 0);

// Keeps other ranks and threads out of a range.
class RangeLock {
 public:
  RangeLock(File& file, Direction direction, Range range) : holder_(file.lock_holder), file_(file) {
    file.descriptor.lock(direction, range);
  }
  ~RangeLock() { file_.descriptor.unlock(); }

 private:
  std::lock_guard<std::mutex> holder_;
  File& file_;
};

class Mover {
 public:
  Mover(File& file, const Settings& settings, Direction direction)
      : file_(file), view_(settings.view), hints_(settings.hints), direction_(direction) {}

  std::size_t move(Offset position, const Buffer& data) {
    if (data.is_plain()) return move(position, Bytes(data.data(), data.bytes()));
    const bool vectored =
        view_.is_contiguous() && data.device == nullptr && mean_run_of(*data.type) >= shortest_vectored_run;
    return vectored ? move_vectored(view_.offset_of(position), data) : move_staged(position, data);
  }

 private:
  bool is_write() const { return direction_ == Direction::write; }
  bool maps() const { return is_write() && hints_[Hint::skua_mapped_writes] != 0; }
  Switch sieving() const { return hints_.setting(is_write() ? Hint::romio_ds_write : Hint::romio_ds_read); }

  std::size_t move_vectored(Offset offset, const Buffer& data) const {
    std::vector<iovec> pieces;
    std::size_t offered = 0;
    std::size_t moved = 0;
    bool ended = false;
    for_each_run(*data.type, 0, data.bytes(), [&](Displacement start, std::size_t length) {
      if (ended) return;
      pieces.push_back({Buffer::displace(data.address, start), length});
      offered += length;
      if (pieces.size() < IOV_MAX && offered < data.bytes()) return;
      moved += file_.descriptor.transfer(direction_, offset + moved, pieces);
      ended = moved < offered;
      pieces.clear();
    });
    return moved;
  }

  std::size_t move_staged(Offset position, const Buffer& data) {
    const Scratch stage(std::min(data.bytes(), data.device != nullptr ? device_stage : host_stage));
    std::size_t done = 0;
    while (done < data.bytes()) {
      const Bytes piece = stage.span().first(std::min(stage.size(), data.bytes() - done));
      if (is_write()) pack(data, done, piece);
      const std::size_t moved = move(position + done, piece);
      if (!is_write() && moved != 0) unpack(data, done, piece.first(moved));
      done += moved;
      if (moved < piece.size()) break;
    }
    return done;
  }

  std::size_t move(Offset position, Bytes memory) {
    if (view_.is_contiguous()) return move_contiguous(view_.offset_of(position), memory);
    if (!may_sieve() || !view_.is_ascending(position, memory.size())) return move_runs(position, memory);
    std::size_t done = 0;
    while (done < memory.size()) {
      const Offset next = position + done;
      const std::size_t bytes =
          view_.count_before(window_end(view_.offset_of(next)), next, memory.size() - done);
      const std::size_t moved = move_window(next, memory.subspan(done, bytes));
      done += moved;
      if (moved < bytes) break;
    }
    return done;
  }

  std::size_t move_contiguous(Offset offset, Bytes memory) const {
    // The kernel lets one rank at a time write to a file.
    const bool pays = maps() && memory.size() >= shortest_mapped_overwrite && file_.comm().size() > 1;
    if (pays && file_.mapped_region.overwrite(file_.descriptor, offset, memory)) return memory.size();
    return file_.descriptor.transfer(direction_, offset, memory);
  }

  bool may_sieve() const {
    if (is_write() && !maps()) return rewrites_gaps(hints_, direction_) && file_.descriptor.is_readable();
    return sieving() == Switch::enable ||
           (sieving() == Switch::automatic && view_.mean_run() < call_in_bytes);
  }

  Offset window_end(Offset start) const {
    if (maps()) return start - start % mapped_window + mapped_window;
    return start + hints_[is_write() ? Hint::ind_wr_buffer_size : Hint::ind_rd_buffer_size];
  }

  std::size_t move_window(Offset position, Bytes memory) {
    const Range range = view_.range_of(position, memory.size());
    const std::size_t runs = memory.size() / view_.mean_run();
    const bool pays = runs >= fewest_sieved_runs && range.size() <= runs * call_in_bytes;
    if (range.size() == memory.size() || (!pays && sieving() != Switch::enable)) {
      return move_runs(position, memory);
    }
    if (!is_write()) return read_sieved(position, range, memory);
    return maps() ? write_mapped(position, range, memory) : write_sieved(position, range, memory);
  }

  std::size_t move_runs(Offset position, Bytes memory) const {
    std::size_t done = 0;
    bool ended = false;
    for_each_run(view_.layout(), position, memory.size(), [&](Displacement start, std::size_t length) {
      if (ended) return;
      const std::size_t moved =
          file_.descriptor.transfer(direction_, view_.displacement + start, memory.subspan(done, length));
      done += moved;
      ended = moved < length;
    });
    return done;
  }

  std::size_t read_sieved(Offset position, Range range, Bytes memory) {
    const auto copy = [&](std::byte* image) { pack(seen_through_view(image, range), position, memory); };
    const bool pays = hints_[Hint::skua_mapped_writes] != 0 && range.size() >= shortest_mapped_read;
    if (pays && file_.mapped_region.load(file_.descriptor, range, std::cref(copy))) return memory.size();
    const Bytes image = sieve(range);
    const std::size_t filled = file_.descriptor.transfer(Direction::read, range.first, image);
    const std::size_t bytes = view_.count_before(range.first + filled, position, memory.size());
    pack(seen_through_view(image.data(), range), position, memory.first(bytes));
    return bytes;
  }

  std::size_t write_sieved(Offset position, Range range, Bytes memory) {
    const Bytes image = sieve(range);
    std::ranges::fill(image.subspan(file_.descriptor.transfer(Direction::read, range.first, image)),
                      std::byte{});
    unpack(seen_through_view(image.data(), range), position, memory);
    file_.descriptor.transfer(Direction::write, range.first, image);
    return memory.size();
  }

  std::size_t write_mapped(Offset position, Range range, Bytes memory) const {
    const auto copy = [&](std::byte* image) { unpack(seen_through_view(image, range), position, memory); };
    const bool is_stored = file_.mapped_region.store(file_.descriptor, range, memory.back(), std::cref(copy));
    return is_stored ? memory.size() : move_runs(position, memory);
  }

  Bytes sieve(Range range) {
    if (sieve_.size() < range.size()) sieve_ = Scratch(range.size());
    return sieve_.span().first(range.size());
  }

  // A buffer whose packed form is the view, where only `range` of the file is in memory.
  Buffer seen_through_view(std::byte* image, Range range) const {
    return {Buffer::displace(image, view_.displacement - range.first), 0, &view_.layout()};
  }

  File& file_;
  const View& view_;
  const Hints& hints_;
  Direction direction_;
  Scratch sieve_;
};

}  // namespace

std::size_t transfer_by_best_method(File& file, const Settings& settings, Direction direction,
                                    Offset position, const Buffer& data) {
  std::optional<RangeLock> lock;
  if (needs_lock(settings, direction))
    lock.emplace(file, direction, settings.view.range_of(position, data.bytes()));
  return Mover(file, settings, direction).move(position, data);
}

}  // namespace skua::io
