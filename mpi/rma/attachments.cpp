#include "mpi/rma/attachments.hpp"

#include <algorithm>

#include "accelerator/locate.hpp"
#include "mpi/base/error.hpp"
#include "transport/shm/heap.hpp"

namespace skua::rma {
namespace {

using transport::shm::heap;

// The first region that ends after the address.
auto first_beyond(std::span<Region> regions, std::uint64_t address) {
  return std::partition_point(regions.begin(), regions.end(),
                              [=](const Region& region) { return region.end() <= address; });
}

const void* shown(std::uint64_t address) { return reinterpret_cast<const void*>(address); }

}  // namespace

Region Region::of(const std::byte* base, std::size_t bytes) {
  return {heap().describe(base, bytes), bytes, bytes != 0 && accelerator::locate(base) != nullptr};
}

Attachments::~Attachments() { heap().release(list_); }

void Attachments::attach(const Region& region) {
  const SpinLock::Held held(own_.regions.lock);
  if (region.bytes == 0) return empty_regions_.push_back(region.start());
  if (own_.regions.count == capacity_) grow();
  const auto next = first_beyond(listed(), region.start());
  if (next != listed().end() && next->start() < region.end()) {
    fail(ErrorClass::rma_attach, "the ", region.bytes, " bytes at ", shown(region.start()), " overlap the ",
         next->bytes, " bytes at ", shown(next->start()), " that are attached already");
  }
  ++own_.regions.count;
  std::shift_right(next, listed().end(), 1);
  *next = region;
}

Region Attachments::detach(std::uint64_t address) {
  const SpinLock::Held held(own_.regions.lock);
  const auto empty = std::find(empty_regions_.begin(), empty_regions_.end(), address);
  if (empty != empty_regions_.end()) {
    empty_regions_.erase(empty);
    return {};
  }
  const auto place = first_beyond(listed(), address);
  if (place == listed().end() || place->start() != address) {
    fail(ErrorClass::base, "base is ", shown(address), ", but no attached memory starts there");
  }
  const Region region = *place;
  std::shift_left(place, listed().end(), 1);
  --own_.regions.count;
  ++own_.regions.detachments;
  return region;
}

void Attachments::grow() {
  const std::size_t capacity = std::max(4 * KiB / sizeof(Region), 2 * capacity_);
  std::byte* memory = heap().allocate(capacity * sizeof(Region)).data;
  auto* list = reinterpret_cast<Region*>(memory);
  std::copy_n(list_, own_.regions.count, list);
  heap().release(std::exchange(list_, list));
  capacity_ = capacity;
  own_.regions.memory = heap().describe(memory, capacity * sizeof(Region));
}

std::optional<Attachments::Found> Attachments::find(Control& control, transport::shm::Neighbour& owner,
                                                    std::uint64_t address) {
  const Guard guard(mutex_);
  Recent& recent = recent_[&control];
  if (recent.detachments == control.regions.detachments && recent.found.region.holds(address, 1)) {
    return recent.found;
  }
  const SpinLock::Held held(control.regions.lock);
  const std::shared_ptr<std::byte> list = owner.map(control.regions.memory);
  const std::span regions(reinterpret_cast<Region*>(list.get()), control.regions.count);
  const auto region = first_beyond(regions, address);
  if (region == regions.end() || region->start() > address) return std::nullopt;
  recent = {{*region, owner.map(region->memory)}, control.regions.detachments};
  return recent.found;
}

}  // namespace skua::rma
