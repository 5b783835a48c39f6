#pragma once

#include <array>
#include <cstdlib>
#include <vector>

#include "mpi/base/units.hpp"
#include "transport/ofi/station.hpp"

namespace skua::transport::ofi {

// The receives that a Station keeps posted, each with room for any frame.
class Inboxes {
 public:
  explicit Inboxes(Station& station) : station_(station) {}
  // The endpoint must close before the memory of its receives goes.
  ~Inboxes() { station_.close_endpoint(); }

  bool open();
  // The largest body of a frame.
  std::size_t capacity() const { return capacity_; }

  // Whether a completion with this context is that of a receive.
  bool contains(const void* context) const {
    return static_cast<std::size_t>(static_cast<const std::byte*>(context) - memory_.get()) < bytes_;
  }
  // What it has received. That stays valid until the next post().
  std::span<const std::byte> take(void* context, std::size_t bytes) {
    idle_.push_back(static_cast<Inbox*>(context));
    return {idle_.back()->head.data(), bytes};
  }
  // To be called before each poll.
  void post();

 private:
  // The frame's body follows it, aligned.
  struct alignas(cache_line) Inbox {
    fi_context2 context;
    std::array<std::byte, cache_line - Worker::head_bytes> gap;
    std::array<std::byte, Worker::head_bytes> head;
  };

  bool post_idle();

  Station& station_;
  std::size_t capacity_ = 0;
  std::size_t bytes_ = 0;
  std::unique_ptr<std::byte, decltype(&std::free)> memory_{nullptr, std::free};
  std::unique_ptr<Region> region_;
  // The latest to be taken is the next to be posted.
  std::vector<Inbox*> idle_;
  // How many may stay idle: at most, and for now.
  std::size_t most_spared_ = 0;
  std::size_t spared_ = 0;
  unsigned fruitless_polls_ = 0;
};

}  // namespace skua::transport::ofi
