#include "transport/shm/source_probe.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "mpi/base/copy_past_cache.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/base/units.hpp"

namespace skua::transport::shm {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t page = 4 * KiB;
constexpr std::size_t lines = 3;
// A line takes 5 to 25 ns from a cache of this chiplet, and about 100 from anywhere else.
constexpr std::chrono::nanoseconds far_line(55);
constexpr std::chrono::nanoseconds reading_the_clock(30);

struct Sample {
  std::uint64_t contents = 0;
  bool is_far = false;
};

// Each line has a page of its own, so that it brings no other along.
Sample take_sample(const std::byte* first_page, std::size_t stride) {
  // Finding a page can take as long as a far line.
  for (std::size_t line = 0; line < lines; ++line) __builtin_prefetch(first_page + line * stride + page / 2);
  Sample sample;
  const Clock::time_point start = Clock::now();
  for (std::size_t line = 0, offset = 0; line < lines; ++line, offset += stride) {
    const std::uint64_t word = *reinterpret_cast<const volatile std::uint64_t*>(first_page + offset);
    sample.contents = mix(sample.contents, word);
    // This is 0, which the CPU learns only once it has the word. So the loads cannot overlap.
    std::uint64_t copy = word;
    asm volatile("" : "+r"(copy));
    offset += word - copy;
  }
  sample.is_far = Clock::now() - start > lines * far_line + reading_the_clock;
  return sample;
}

}  // namespace

// Null if so much has passed since the last message from this buffer that no cache can still have it.
SourceProbe::Visit* SourceProbe::find_recent(std::uint64_t address, std::size_t bytes) {
  bytes_ += bytes;
  const auto visit = std::ranges::find(visits_, address, &Visit::address);
  if (visit == visits_.end()) {
    *std::ranges::min_element(visits_, {}, &Visit::bytes_after) = {address, bytes_};
    return nullptr;
  }
  return outgrows_cache(bytes_ - std::exchange(visit->bytes_after, bytes_)) ? nullptr : &*visit;
}

bool SourceProbe::is_better_streamed(std::uint64_t address, const std::byte* mapped, std::size_t bytes) {
  Visit* visit = find_recent(address, bytes);
  if (visit == nullptr || bytes < 8 * page) return false;
  // From the first half, which is the receiver's in a joint copy.
  const Sample sample = take_sample(mapped + (round_up(address, page) - address), round_up(bytes / 8, page));
  const bool has_changed =
      std::exchange(visit->contents, sample.contents).value_or(sample.contents) != sample.contents;
  // A copy in place that fits this core's cache has left the lines here, so if they are far they were
  // written.
  const bool should_be_here = !visit->was_streamed && !outgrows_core_cache(bytes / 2);
  const bool is_fresh = has_changed || (sample.is_far && should_be_here);
  // Within a chiplet it matters only while the two buffers would stay in their cores' own caches.
  visit->was_streamed = is_fresh && (sample.is_far || !outgrows_core_cache(2 * bytes));
  return visit->was_streamed;
}

}  // namespace skua::transport::shm
