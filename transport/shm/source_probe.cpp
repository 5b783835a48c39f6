#include "transport/shm/source_probe.hpp"

#include <algorithm>
#include <chrono>

#include "mpi/base/copy_past_cache.hpp"
#include "mpi/base/units.hpp"

namespace skua::transport::shm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t page = 4 * KiB;
constexpr std::size_t lines = 3;
// A line takes 5 to 25 ns from a cache of this chiplet, and about 100 from anywhere else.
constexpr std::chrono::nanoseconds far_line(55);
constexpr std::chrono::nanoseconds reading_the_clock(30);

// Each load waits for the last, and has a page of its own so that it brings no other along.
void load_lines(const std::byte* first) {
  for (std::size_t line = 0, zero = 0; line < lines; ++line) {
    zero = static_cast<std::size_t>(*static_cast<const volatile std::byte*>(first + line * page + zero));
    asm volatile("" : "+r"(zero));
    zero >>= 8;
  }
}

}  // namespace

// Whether so little has passed since the last message from this buffer that it could still be in the cache.
bool SourceProbe::note_visit(std::uint64_t address, std::size_t bytes) {
  auto visit = std::ranges::find(visits_, address, &Visit::address);
  // As much may be going the other way.
  const bool is_recent = visit != visits_.end() && !outgrows_cache(2 * (bytes_ + bytes - visit->bytes_after));
  if (visit == visits_.end()) visit = std::ranges::min_element(visits_, {}, &Visit::bytes_after);
  *visit = {address, bytes_ += bytes};
  return is_recent;
}

// The lines that were loaded last time are still here, unless they have been written since.
bool SourceProbe::is_fresh_and_far(std::uint64_t address, const std::byte* mapped, std::size_t bytes) {
  if (!note_visit(address, bytes) || bytes < (lines + 1) * page) return false;
  const std::byte* first = mapped + (round_up(address, page) - address);
  // Finding the pages can take as long as a far line.
  for (std::size_t line = 0; line < lines; ++line) __builtin_prefetch(first + line * page + page / 2);
  const Clock::time_point start = Clock::now();
  load_lines(first);
  return Clock::now() - start > lines * far_line + reading_the_clock;
}

}  // namespace skua::transport::shm
