#include "transport/shm/mirror.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/base/memcheck.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/statistics.hpp"
#include "transport/processes.hpp"
#include "transport/shm/huge_pages.hpp"
#include "transport/shm/mirror_fork.hpp"

namespace skua::transport::shm {
namespace {

constexpr std::uint64_t highest_address = std::uint64_t{1} << 57;
constexpr int read_write = PROT_READ | PROT_WRITE;
// Each splits an area in three, and a process may have 65,530.
constexpr std::size_t most_ranges = 4096;
constexpr std::chrono::milliseconds sweep_interval{100};

const std::size_t page = getpagesize();

Range whole_units_of(Range range, std::size_t unit) {
  return {round_up(range.start, unit), range.end / unit * unit};
}

// It bounds the memory that freed buffers hold until the next sweep, and what a fork has to copy.
std::size_t choose_budget() {
  const std::size_t share_of_memory = sysconf(_SC_PHYS_PAGES) * page / 16 / node_load().processes;
  rlimit lockable{};
  getrlimit(RLIMIT_MEMLOCK, &lockable);
  return std::min({*parameters().shm_mirror_limit, share_of_memory,
                   geteuid() == 0 ? SIZE_MAX : static_cast<std::size_t>(lockable.rlim_cur / 2)});
}

}  // namespace

Mirror::Mirror() : budget_(choose_budget()) {
  space_.area_from(0);  // throws on an old kernel
  file_.resize(highest_address);
  this_process().neighbour().mailbox().mirror = file();
}

Mirror* Mirror::own() {
  static Mirror* const instance = []() -> Mirror* {
    if (*parameters().shm_mirror_limit == 0 || memcheck::is_running) return nullptr;
    try {
      return ForkHandlers::mirror = new Mirror;
    } catch (const Error&) {
      return nullptr;
    }
  }();
  return instance;
}

Range Mirror::admit(Range buffer) try {
  const Range pages = whole_units_of(buffer, page);
  if (pages.empty()) return {};
  const std::lock_guard lock(mutex_);
  if (!ranges_.empty() && Clock::now() > next_sweep_) forget_unmapped();
  if (histories_.size() > most_ranges) histories_.clear();
  History& history = histories_[pages.start];
  ++history.uses;
  Range found = find(pages);
  if (found.empty() && history.has_earned_move(pages) && move_in(pages)) found = find(pages);
  if (found.empty()) return {};
  return in_use_.emplace_back(Range{std::max(found.start, buffer.start), std::min(found.end, buffer.end)});
} catch (const Error&) {
  return {};
}

void Mirror::dismiss(Range part) {
  const std::lock_guard lock(mutex_);
  in_use_.erase(std::ranges::find(in_use_, part));
}

// The mirror's area that holds all these pages, if there is one.
Range Mirror::find(Range pages) {
  const auto after = ranges_.upper_bound(pages.start);
  if (after == ranges_.begin() || std::prev(after)->second < pages.end) return {};
  const std::optional<Area> area = space_.area_from(pages.start);
  if (!area || !is_ours(*area) || area->start > pages.start) {
    forget_unmapped();
    return {};
  }
  return area->holds(pages) && area->is_shared && area->protection == read_write ? Range(*area) : Range{};
}

// A move costs about as much as the buffer's first touch did, and pays for itself in some dozens of uses. Few
// buffers that have had a handful stop short of that, but the price rises where one has.
bool Mirror::History::has_earned_move(Range pages) {
  constexpr std::size_t first_price = 4;
  constexpr std::size_t fewest_worthwhile_uses = 12;
  constexpr unsigned most_setbacks = 8;
  const std::size_t moved = std::exchange(moved_bytes, 0);
  const bool has_grown = pages.bytes() > moved;
  if (moved != 0) {
    // Unless it has grown, the last attempt has failed or the program has freed the buffer.
    if (!has_grown) setbacks = uses >= fewest_worthwhile_uses ? 0 : std::min(setbacks + 1, most_setbacks);
    uses = has_grown && setbacks == 0 && pages.bytes() <= 4 * moved ? first_price : 1;
  }
  if (uses < first_price << 3 * setbacks) return false;
  uses = 0;
  moved_bytes = pages.bytes();
  return true;
}

bool Mirror::move_in(Range pages) {
  // A device would go on using the pages that were left behind.
  if (ranges_.size() >= most_ranges || may_have_pinned_pages()) return false;
  if (bytes_ + pages.bytes() > budget_) forget_unmapped();
  for (Range rest = pages; !rest.empty();) {
    const std::optional<Area> area = space_.area_from(rest.start);
    if (!area || area->start > rest.start || area->protection != read_write) return false;
    const std::uintptr_t end = std::min(area->end, rest.end);
    if (area->is_shared && !is_ours(*area)) return false;
    if (!area->is_shared) {
      if (!is_ours(*area) &&
          (bytes_ + rest.bytes() > budget_ || !ownership_.is_ordinary(space_, {rest.start, end})))
        return false;
      // Each piece can then have the memory that the last has freed.
      for (Range piece = rest; piece.start < end; piece.start = piece.end) {
        piece.end = std::min(round_up(piece.start + 1, huge_page), end);
        if (!move_piece(piece)) return false;
      }
    }
    rest.start = end;
  }
  return true;
}

bool Mirror::move_piece(Range piece) {
  remember(piece);  // first, so that a sweep cleans up after a failure
  if (const Range huge = whole_units_of(piece, huge_page); !huge.empty())
    back_with_huge_pages(Mapping(file().part(huge.start, huge.bytes())));
  if (!file().write(piece.start, {piece.data(), piece.bytes()})) return false;
  file_.reserve(piece.start - page, page);
  file_.reserve(piece.end, page);
  // Unless it is locked, madvise(MADV_DONTNEED) would succeed and yet not zero it.
  return mmap(piece.data(), piece.bytes(), read_write, MAP_SHARED | MAP_FIXED | MAP_LOCKED, file().descriptor,
              static_cast<off_t>(piece.start)) != MAP_FAILED;
}

// The pages become private copies in one step, which other threads cannot notice. The file keeps its own
// until they are unmapped, for a message that is still to be read from them.
void Mirror::withdraw_idle_pages() {
  const auto withdraw = [&](const Area& area) {
    if (!area.is_shared || area.protection != read_write) return;
    if (mmap(area.data(), area.bytes(), read_write, MAP_PRIVATE | MAP_FIXED | MAP_LOCKED, file().descriptor,
             static_cast<off_t>(area.start)) == MAP_FAILED ||
        madvise(area.data(), area.bytes(), MADV_POPULATE_WRITE) != 0) {
      fail_system("cannot copy shared pages");
    }
  };
  std::ranges::sort(in_use_, {}, &Range::start);
  for (const auto& [start, end] : ranges_) {
    std::uintptr_t next = start;
    for (const Range& busy : in_use_) {
      for_each_area({next, std::min(end, busy.start / page * page)}, withdraw);
      next = std::max(next, round_up(busy.end, page));
    }
    for_each_area({next, end}, withdraw);
  }
}

void Mirror::remember(Range pages) {
  const std::size_t before = bytes_;
  auto other = ranges_.upper_bound(pages.end);
  while (other != ranges_.begin() && std::prev(other)->second >= pages.start) {
    const auto [start, end] = *--other;
    pages = {std::min(pages.start, start), std::max(pages.end, end)};
    bytes_ -= end - start;
    other = ranges_.erase(other);
  }
  ranges_.emplace(pages.start, pages.end);
  bytes_ += pages.bytes();
  add_to(Statistic::mirrored_bytes, static_cast<std::int64_t>(bytes_ - before));
}

void Mirror::sweep() try {
  const std::lock_guard lock(mutex_);
  forget_unmapped();
} catch (const Error&) {
  return;  // it is safe to keep them
}

void Mirror::forget_unmapped() {
  next_sweep_ = Clock::now() + sweep_interval;
  std::vector<Range> mapped;
  for (const auto& [start, end] : ranges_)
    for_each_area({start, end}, [&](const Area& area) { mapped.push_back(area); });
  const std::size_t before = std::exchange(bytes_, 0);
  add_to(Statistic::mirrored_bytes, -static_cast<std::int64_t>(before));
  ranges_.clear();
  for (const Range& pages : mapped) remember(pages);
  if (bytes_ == before) return;

  // The page on each side of a range holds the ends of its buffers.
  std::uintptr_t gap = 0;
  for (const auto& [start, end] : ranges_) {
    if (gap < start - page) file_.discard(file().part(gap, start - page - gap));
    gap = end + page;
  }
  file_.discard(file().part(gap, highest_address - gap));
}

}  // namespace skua::transport::shm
