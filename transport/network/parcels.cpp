#include "transport/network/parcels.hpp"

#include "mpi/base/error.hpp"

namespace skua::transport::network {

Parcel& Parcels::take(std::size_t body_bytes) {
  const bool is_large = body_bytes > Parcel::small_capacity;
  if (spare_[is_large].empty()) grow(is_large);
  Parcel& parcel = *spare_[is_large].back();
  spare_[is_large].pop_back();
  bytes_taken_ += footprint(is_large);
  parcel.callback = {};
  parcel.apart = {};
  parcel.result = nullptr;
  parcel.loan = 0;
  parcel.body_bytes = static_cast<std::uint32_t>(body_bytes);
  return parcel;
}

void Parcels::give_back(Parcel& parcel) {
  bytes_taken_ -= footprint(parcel.is_large);
  spare_[parcel.is_large].push_back(&parcel);
}

std::size_t Parcels::footprint(bool is_large) const {
  return sizeof(Parcel) + (is_large ? round_up(large_capacity_, cache_line) : Parcel::small_capacity);
}

void Parcels::grow(bool is_large) {
  const std::size_t count = is_large ? 4 : 32;
  Slab slab{Scratch(count * footprint(is_large) + cache_line)};
  slab.registration = worker_.register_memory({slab.memory.data(), slab.memory.size()}, false);
  if (!slab.registration)
    fail(ErrorClass::no_mem, "cannot register memory with ", worker_.description(), ": ", worker_.failure());
  const auto start = reinterpret_cast<std::uintptr_t>(slab.memory.data());
  std::byte* first = slab.memory.data() + (round_up(start, cache_line) - start);
  for (std::size_t index = 0; index < count; ++index) {
    auto* parcel = new (first + index * footprint(is_large)) Parcel;
    parcel->registration = slab.registration.get();
    parcel->is_large = is_large;
    spare_[is_large].push_back(parcel);
  }
  slabs_.push_back(std::move(slab));
}

}  // namespace skua::transport::network
