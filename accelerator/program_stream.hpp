#pragma once

#include <string_view>

#include "accelerator/device.hpp"

namespace skua::accelerator {

// Host memory that a stream can copy to and from, and that its kernels reach at `mapped`.
struct PinnedBlock {
  std::byte* address = nullptr;
  std::byte* mapped = nullptr;
  std::size_t bytes = 0;
};

// The library's side of one of the program's streams. The two meet at numbered points, through two words of
// pinned memory: the stream writes the last point that it has reached, and waits for the last one released.
// One thread at a time adds work. Failures are thrown as Errors.
class ProgramStream {
 public:
  using Point = std::uint32_t;

  // `type` is the name of the handle's C type. The object lasts as long as the process.
  static ProgramStream& open(std::string_view type, StreamHandle handle);
  // The work that has been added still runs. After that the object may stand for another stream.
  void close() { is_open_ = false; }
  // Waits for the work on all streams, none of which may be held, and frees their spare blocks.
  static void release_all();

  Device& device() const { return device_; }
  // Throws if the stream is recording a graph, whose replays the library would not hear of.
  void check_not_capturing() const;

  // A block may be given back as soon as the work that uses it has been added, because the stream runs in
  // order. Only one that the caller wants to fill at once must wait for that work.
  enum class FirstUse { in_stream_order, at_once };
  PinnedBlock take(std::size_t bytes, FirstUse use);
  void give_back(const PinnedBlock& block) { spare_.push_back({block, last_point_ + 1}); }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes);
  void launch(const PackJob& job);
  Point add_point();
  // Stops the stream until release(point). The caller has counted the hold with add_hold().
  void hold(Point point);

  // These are for any thread.
  bool has_reached(Point point) const {
    return static_cast<std::int32_t>(words_->reached.load(std::memory_order_acquire) - point) >= 0;
  }
  void release(Point point) { words_->released.store(point, std::memory_order_release); }
  // False once the program has destroyed the stream's context.
  bool is_alive() const { return engine_.is_alive(); }

 private:
  struct Words {
    alignas(cache_line) std::atomic<Point> reached;
    alignas(cache_line) std::atomic<Point> released;
  };
  struct Spare {
    PinnedBlock block;
    Point unused_from;
  };

  explicit ProgramStream(Device& device);
  PinnedBlock allocate(std::size_t bytes);
  bool is_idle() const { return has_reached(last_point_); }

  Device& device_;
  Engine& engine_;
  StreamHandle handle_{};
  std::atomic<bool> is_open_ = false;
  PinnedBlock word_block_;
  Words* words_;
  Point last_point_ = 0;
  std::vector<Spare> spare_;
};

}  // namespace skua::accelerator
