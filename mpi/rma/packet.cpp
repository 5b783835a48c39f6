#include "mpi/rma/packet.hpp"

#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::rma {
namespace {

Strided pattern_at(std::span<const std::byte> patterns, std::size_t offset) {
  Strided pattern{};
  std::memcpy(&pattern, patterns.data() + offset, sizeof pattern);
  return pattern;
}

// A type for the patterns, relative to the first one's address.
Ref<Datatype> type_of(std::span<const std::byte> patterns) {
  const Strided first = pattern_at(patterns, 0);
  if (patterns.size() == sizeof first)
    return make_hvector(first.rows, first.block, first.stride, Datatype::byte());
  std::vector<Count> lengths;
  std::vector<Displacement> offsets;
  for (std::size_t next = 0; next < patterns.size(); next += sizeof first) {
    const Strided pattern = pattern_at(patterns, next);
    lengths.insert(lengths.end(), pattern.rows, pattern.block);
    for (Displacement row = 0; row < static_cast<Displacement>(pattern.rows); ++row) {
      offsets.push_back(pattern.offset - first.offset + row * pattern.stride);
    }
  }
  return make_hindexed(lengths, offsets, Datatype::byte());
}

}  // namespace

void Packet::resize(std::size_t bytes) {
  if (bytes > storage_.size()) storage_.resize(bytes);
  size_ = bytes;
}

void Packet::begin(const PacketHeader& header) {
  resize(sizeof header);
  new (storage_.data()) PacketHeader(header);
}

std::span<std::byte> Packet::append(std::size_t bytes) {
  resize(size_ + bytes);
  return span().last(bytes);
}

void Packet::append(const Operation& operation, const Buffer& target, std::size_t offset, std::size_t bytes) {
  if (operation.action.writes()) pack(operation.origin, offset, append(bytes));
  if (operation.compares()) pack(operation.compare, offset, append(bytes));
  const auto append_pattern = [&](Strided pattern) {
    pattern.offset += reinterpret_cast<Displacement>(target.address);
    std::memcpy(append(sizeof pattern).data(), &pattern, sizeof pattern);
  };
  if (target.is_dense()) {
    append_pattern({target.type->true_lower_bound() + static_cast<Displacement>(offset), bytes, 0, 1});
  } else {
    for_each_strided(*target.type, offset, bytes, append_pattern);
  }
}

Packet::Decoded Packet::decode() {
  const std::size_t bytes = header().bytes;
  std::span<std::byte> rest = body();
  const auto take_data = [&] {
    return Buffer::of_bytes(std::exchange(rest, rest.subspan(bytes)).data(), bytes);
  };
  Decoded decoded{{header().action, bytes}};
  if (header().action.writes()) decoded.operation.origin = take_data();
  if (header().compares) decoded.operation.compare = take_data();

  const Strided first = pattern_at(rest, 0);
  const auto* address = reinterpret_cast<const std::byte*>(first.offset);
  if (first.block == bytes) {
    decoded.target = Buffer::of(address, static_cast<Count>(bytes), Datatype::byte());
  } else {
    decoded.target_type = type_of(rest);
    decoded.target = Buffer::of(address, 1, *decoded.target_type);
  }
  return decoded;
}

}  // namespace skua::rma
