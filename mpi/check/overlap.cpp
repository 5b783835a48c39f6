#include "mpi/check/overlap.hpp"

#include <algorithm>

#include "mpi/datatype/runs.hpp"

namespace skua::check {
namespace {

std::uintptr_t address_in(const Buffer& buffer, Displacement offset) {
  return reinterpret_cast<std::uintptr_t>(buffer.address) + offset;
}

}  // namespace

Region::Region(const Buffer& buffer) : buffer_(buffer) {
  if (buffer.type->is_predefined() && buffer.is_dense()) {
    hull_ = {address_in(buffer, 0), address_in(buffer, 0) + buffer.bytes()};
    return;
  }
  const auto [offset, bytes] = footprint(*buffer.type, buffer.count);
  hull_ = {address_in(buffer, offset), address_in(buffer, offset) + bytes};
  const std::optional<Strided> pattern = as_strided(*buffer.type, buffer.count);
  has_gaps_ = !pattern || pattern->rows > 1;
}

const std::vector<Interval>& Region::runs() const {
  if (!runs_.empty()) return runs_;
  if (!has_gaps_) return runs_ = {hull_};
  for_each_run(*buffer_.type, 0, buffer_.bytes(), [&](Displacement offset, std::size_t length) {
    runs_.push_back({address_in(buffer_, offset), address_in(buffer_, offset) + length});
  });
  if (!std::ranges::is_sorted(runs_, {}, &Interval::begin)) std::ranges::sort(runs_, {}, &Interval::begin);
  auto last = runs_.begin();
  for (const Interval& run : runs_) {
    if (run.begin > last->end) *++last = run;
    last->end = std::max(last->end, run.end);
  }
  runs_.erase(last + 1, runs_.end());
  return runs_;
}

// Settles the usual case, columns of one array, without listing their runs.
bool Region::is_interleaved_with(const Region& other) const {
  const std::optional<Strided> own = as_strided(*buffer_.type, buffer_.count);
  const std::optional<Strided> others = as_strided(*other.buffer_.type, other.buffer_.count);
  if (!own || !others || own->stride != others->stride || own->stride <= 0) return false;
  const auto period = static_cast<std::size_t>(own->stride);
  const std::size_t lead = (other.hull_.begin % period + period - hull_.begin % period) % period;
  return lead >= own->block && lead + others->block <= period;
}

std::optional<std::uintptr_t> Region::byte_shared_with(const Region& other) const {
  if (hull_.end <= other.hull_.begin || other.hull_.end <= hull_.begin || is_interleaved_with(other))
    return std::nullopt;
  const bool has_fewer = runs().size() < other.runs().size();
  const std::vector<Interval>& many = has_fewer ? other.runs() : runs();
  auto next = many.begin();
  for (const Interval& run : has_fewer ? runs() : other.runs()) {
    // With about as many runs on each side, the one that is sought is the next or so.
    const auto ends_before = [&](const Interval& earlier) { return earlier.end <= run.begin; };
    if (ends_before(*next)) ++next;
    if (next != many.end() && ends_before(*next)) next = std::partition_point(next, many.end(), ends_before);
    if (next == many.end()) break;
    if (next->begin < run.end) return std::max(next->begin, run.begin);
  }
  return std::nullopt;
}

}  // namespace skua::check
