#pragma once

#include <span>

#include "mpi/rma/operation.hpp"

namespace skua::rma {

// An operation on dense host memory. It is followed by its operand, the bytes to compare, and room for what
// it fetches, as far as it has those.
struct Record {
  std::byte* target;  // in the target's process
  std::byte* result;  // in the origin's process, or null
  Action action;
  std::uint16_t bytes;
  bool compares;
  bool goes_past_cache;

  std::size_t parts() const { return std::size_t{action.writes()} + compares + (result != nullptr); }
  std::size_t footprint() const { return sizeof(Record) + round_up(parts() * bytes, alignof(Record)); }
  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
  std::byte* fetched() { return data() + (parts() - 1) * bytes; }

  Operation operation();
  // In the target's process.
  void serve(SpinLock& updating);
  // In the origin's: copies what has been fetched to where it is wanted.
  void deliver();
};

template <class Visit>
void for_each_record(std::span<std::byte> records, Visit visit) {
  while (!records.empty()) {
    auto& record = *reinterpret_cast<Record*>(records.data());
    visit(record);
    records = records.subspan(record.footprint());
  }
}

}  // namespace skua::rma
