#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <unordered_map>

#include "transport/shm/address_space.hpp"
#include "transport/shm/ownership.hpp"
#include "transport/shm/segment.hpp"

namespace skua::transport::shm {

// A sparse shared file in which each byte's offset is its address in this process. The whole pages of a
// buffer that keeps carrying large messages are moved into it, without changing their address, and from then
// on the node's other processes can load and store them.
//
// The program may free such a buffer at any time, and nothing tells us. So the kernel is asked before each
// use whether the pages are still the mirror's, and now and then which of them can be given back.
class Mirror {
 public:
  // Null if this process cannot have one.
  static Mirror* own();

  const SegmentAddress& file() const { return file_.whole(); }

  // Counts a use of a buffer that nothing else writes meanwhile. Returns the part of it that lies in the
  // mirror, which is either nothing or all but less than a page at each end. The mirror has room for those
  // ends too.
  Range admit(Range buffer);
  // Ends a use for which admit() has returned something.
  void dismiss(Range part);
  // Gives back the memory of buffers that have been freed.
  void sweep();

 private:
  using Clock = std::chrono::steady_clock;
  friend struct ForkHandlers;

  // What is known of the buffers that start on one page.
  struct History {
    // Since the last attempt to move one, or since that turned out not to last.
    std::size_t uses = 0;
    unsigned setbacks = 0;
    std::size_t moved_bytes = 0;

    bool has_earned_move(Range pages);
  };

  Mirror();

  // One that is not shared has been withdrawn.
  bool is_ours(const Area& area) const { return area.inode == file().inode && area.offset == area.start; }
  // Calls visit(area) for the mirror's areas, each cut to fit the range.
  template <class Visit>
  void for_each_area(Range range, Visit visit) const;
  Range find(Range pages);
  bool move_in(Range pages);
  bool move_piece(Range piece);
  void remember(Range pages);
  void forget_unmapped();
  void withdraw_idle_pages();

  std::mutex mutex_;
  AddressSpace space_;
  Ownership ownership_;
  SharedFile file_;
  std::size_t budget_;
  // From start to end, what was in the mirror when the kernel was last asked. No two touch.
  std::map<std::uintptr_t, std::uintptr_t> ranges_;
  std::size_t bytes_ = 0;
  // What other processes may be writing.
  std::vector<Range> in_use_;
  std::unordered_map<std::uintptr_t, History> histories_;
  Clock::time_point next_sweep_;
};

template <class Visit>
void Mirror::for_each_area(Range range, Visit visit) const {
  while (!range.empty()) {
    std::optional<Area> area = space_.area_from(range.start);
    if (!area || area->start >= range.end) return;
    const bool belongs = is_ours(*area);
    area->start = std::max(area->start, range.start);
    area->end = range.start = std::min(area->end, range.end);
    if (belongs) visit(*area);
  }
}

}  // namespace skua::transport::shm
