#include "mpi/io/two_phase.hpp"

#include <algorithm>
#include <cstring>

#include "mpi/base/scratch.hpp"
#include "mpi/coll/call.hpp"
#include "mpi/datatype/runs.hpp"
#include "mpi/io/direct.hpp"

namespace skua::io {
namespace {

// Stripes start at multiples of this, so that aggregators share no page.
constexpr Offset stripe_unit = 4 * KiB;

// What one rank has in one aggregator's stripe.
struct Parcel {
  struct Sizes {
    std::size_t patterns = 0;
    std::size_t bytes = 0;
  } sizes;
  // Their offsets are the file's.
  std::vector<Strided> patterns;
  Scratch data;
  // Only the parcels for an aggregator exist.
  bool exists = false;

  Buffer sizes_part() const { return Buffer::of_bytes(&sizes, exists ? sizeof sizes : 0); }
  Buffer patterns_part() const {
    return Buffer::of_bytes(patterns.data(), patterns.size() * sizeof(Strided));
  }
  Buffer data_part() const { return Buffer::of_bytes(data.data(), data.size()); }

  void make_room() {
    patterns.resize(sizes.patterns);
    data = Scratch(sizes.bytes);
  }

  // visit(offset in the file, place in `data`, length)
  template <class Visit>
  void for_each_row(Visit visit) const {
    std::byte* place = data.data();
    for (const auto [offset, block, stride, rows] : patterns) {
      for (std::size_t row = 0; row < rows; ++row, place += block) {
        visit(offset + static_cast<Offset>(row) * stride, place, block);
      }
    }
  }
};

// One for each rank.
using Parcels = std::vector<Parcel>;

Task deliver(const coll::Call& call, const Parcels& from, const Parcels& to, Buffer (Parcel::*part)() const) {
  p2p::Transfers transfers = call.transfers();
  for (int rank = 0; rank < call.size; ++rank) {
    if (const Buffer room = (to[rank].*part)(); room.count != 0) transfers.receive(room, rank);
  }
  for (int rank = 0; rank < call.size; ++rank) {
    if (const Buffer message = (from[rank].*part)(); message.count != 0) transfers.send(message, rank);
  }
  co_await transfers.done();
}

// The part of the file that an aggregator's parcels touch, in memory.
class Stripe {
 public:
  Stripe(File& file, const Hints& hints, const Parcels& parcels)
      : file_(file), whole_file_{{}, hints}, parcels_(parcels) {
    for (const Parcel& parcel : parcels) {
      if (parcel.patterns.empty()) continue;
      const auto [offset, block, stride, rows] = parcel.patterns.back();
      range_.first = std::min(range_.first, parcel.patterns.front().offset);
      range_.end = std::max<Offset>(range_.end, offset + (rows - 1) * stride + block);
    }
    if (range_.end == 0) range_.first = 0;
    image_ = Scratch(range_.size());
  }

  void read() const {
    if (transfer(Direction::read, 0, image_.size()) < image_.size()) {
      fail(ErrorClass::io, "the file shrank while it was being read");
    }
    for (const Parcel& parcel : parcels_) {
      parcel.for_each_row([&](Offset offset, std::byte* place, std::size_t length) {
        std::memcpy(place, image_.data() + (offset - range_.first), length);
      });
    }
  }

  // Leaves alone the bytes that no rank has sent.
  void write() const {
    std::string is_sent(image_.size(), 0);
    for (const Parcel& parcel : parcels_) {
      parcel.for_each_row([&](Offset offset, const std::byte* place, std::size_t length) {
        std::memcpy(image_.data() + (offset - range_.first), place, length);
        std::memset(is_sent.data() + (offset - range_.first), 1, length);
      });
    }
    for (std::size_t start = 0; start < is_sent.size();) {
      const std::size_t end = std::min(is_sent.find('\0', start), is_sent.size());
      transfer(Direction::write, start, end - start);
      start = is_sent.find('\1', end);
    }
  }

 private:
  std::size_t transfer(Direction direction, std::size_t start, std::size_t bytes) const {
    return transfer_directly(file_, whole_file_, direction, range_.first + static_cast<Offset>(start),
                             Buffer::of_bytes(image_.data() + start, bytes));
  }

  File& file_;
  Settings whole_file_;
  const Parcels& parcels_;
  Range range_{INT64_MAX, 0};
  Scratch image_;
};

// Deals the start of what is left of a contribution out to the aggregators, whose stripes begin at `wanted`.
Parcels make_parcels(const Settings& settings, std::span<const int> aggregators, int ranks, Range wanted,
                     Offset position, std::size_t bytes) {
  const View& view = settings.view;
  wanted.first -= wanted.first % stripe_unit;
  const std::size_t width = round_up(std::min<std::size_t>(settings.hints[Hint::cb_buffer_size],
                                                           divide_up(wanted.size(), aggregators.size())),
                                     stripe_unit);

  Parcels parcels(ranks);
  Offset stripe_end = wanted.first;
  for (const int aggregator : aggregators) {
    Parcel& parcel = parcels[aggregator];
    parcel.exists = true;
    if (bytes == 0) continue;
    stripe_end += static_cast<Offset>(width);
    const std::size_t share = view.count_before(stripe_end, position, bytes);
    for_each_strided(view.layout(), position, share, [&](const Strided& pattern) {
      parcel.patterns.emplace_back(pattern).offset += view.displacement;
    });
    parcel.sizes = {parcel.patterns.size(), share};
    parcel.make_room();
    position += static_cast<Offset>(share);
    bytes -= share;
  }
  return parcels;
}

}  // namespace

// Ranks that share a page cache gain nothing from aggregators, unless each run would take a write of its own.
bool should_aggregate(const File& file, const Settings& settings, Direction direction) {
  const Hints& hints = settings.hints;
  const bool writing = direction == Direction::write;
  const Switch asked = hints.setting(writing ? Hint::romio_cb_write : Hint::romio_cb_read);
  if (settings.atomic || file.comm().size() == 1) return false;
  if (asked != Switch::automatic) return asked == Switch::enable;
  if (hints[Hint::collective_buffering] == 0 || !settings.fragmented) return false;
  if (!writing) return !file.is_on_one_node();
  return hints[Hint::skua_mapped_writes] == 0 || hints.setting(Hint::romio_ds_write) == Switch::disable;
}

Task aggregate(const coll::Call& call, File& file, const Settings& settings, Direction direction,
               Contribution own, Attempt& attempt) {
  const std::span<const int> aggregators = file.aggregators(settings.hints[Hint::cb_nodes]);
  const bool is_aggregator = std::ranges::count(aggregators, call.rank) != 0;
  for (std::size_t done = 0;;) {
    // Each round starts at the first byte that is still wanted, so holes in the file cost nothing.
    const Offset position = own.position + static_cast<Offset>(done);
    const std::size_t left = own.bytes - done;
    const Range rest = left != 0 ? settings.view.range_of(position, left) : Range{INT64_MAX, 0};
    std::int64_t bounds[] = {-rest.first, rest.end};
    co_await maximize(call, bounds);
    if (bounds[1] == 0) break;

    const Parcels mine =
        make_parcels(settings, aggregators, call.size, {-bounds[0], bounds[1]}, position, left);
    Parcels theirs(call.size);
    for (Parcel& parcel : theirs) parcel.exists = is_aggregator;
    co_await deliver(call, mine, theirs, &Parcel::sizes_part);
    for (Parcel& parcel : theirs) parcel.make_room();
    co_await deliver(call, mine, theirs, &Parcel::patterns_part);

    if (direction == Direction::read) {
      attempt.run([&] { Stripe(file, settings.hints, theirs).read(); });
      co_await deliver(call, theirs, mine, &Parcel::data_part);
    }
    for (const Parcel& parcel : mine) {
      if (parcel.data.size() == 0) continue;
      direction == Direction::read ? unpack(own.data, done, parcel.data.span())
                                   : pack(own.data, done, parcel.data.span());
      done += parcel.data.size();
    }
    if (direction == Direction::write) {
      co_await deliver(call, mine, theirs, &Parcel::data_part);
      attempt.run([&] { Stripe(file, settings.hints, theirs).write(); });
    }
  }
}

}  // namespace skua::io
