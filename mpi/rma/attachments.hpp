#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "mpi/rma/control.hpp"
#include "transport/shm/neighbour.hpp"

namespace skua::rma {

// Memory that a rank exposes, as that rank describes it. It travels as bytes.
struct Region {
  transport::RemoteMemory memory;
  std::uint64_t bytes = 0;
  bool is_on_device = false;

  static Region of(const std::byte* base, std::size_t bytes);

  std::uint64_t start() const { return memory.address; }
  std::uint64_t end() const { return start() + bytes; }
  bool holds(std::uint64_t address, std::size_t length) const {
    return address >= start() && address < end() && length <= end() - address;
  }
};

// The memory attached to a dynamic window. Each rank lists its own in its shared heap, where the node's other
// ranks look addresses up without its help. Any thread may use it.
class Attachments {
 public:
  struct Found {
    Region region;
    // The region's first byte, if this process can map it.
    std::shared_ptr<std::byte> mapped;
  };

  explicit Attachments(Control& own) : own_(own) {}
  ~Attachments();
  Attachments(const Attachments&) = delete;
  Attachments& operator=(const Attachments&) = delete;

  void attach(const Region& region);
  // Returns what was attached there.
  Region detach(std::uint64_t address);

  // The region of a rank on this node that holds the address.
  std::optional<Found> find(Control& control, transport::shm::Neighbour& owner, std::uint64_t address);

 private:
  struct Recent {
    Found found;
    std::uint64_t detachments = 0;
  };

  std::span<Region> listed() const { return {list_, own_.regions.count}; }
  void grow();

  Control& own_;
  // These three are guarded by the lock of the rank's own list.
  Region* list_ = nullptr;
  std::size_t capacity_ = 0;
  std::vector<std::uint64_t> empty_regions_;

  OptionalMutex mutex_;
  std::unordered_map<const Control*, Recent> recent_;
};

}  // namespace skua::rma
