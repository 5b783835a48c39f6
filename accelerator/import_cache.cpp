#include "accelerator/import_cache.hpp"

#include <algorithm>

#include "accelerator/holds.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/statistics.hpp"

namespace skua::accelerator {
namespace {

// The driver's calls take longer as mappings grow in number, and so does the search here.
constexpr std::size_t max_entries = 1024;

bool overlap(const Allocation& first, const Allocation& second) {
  return first.base < second.base + second.bytes && second.base < first.base + first.bytes;
}

}  // namespace

// False if a held stream keeps it from closing one.
template <class Predicate>
bool ImportCache::close_unused_if(Predicate should_close) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (entry->users > 0 || !should_close(*entry)) {
      ++entry;
      continue;
    }
    if (entry->base != nullptr) {
      const NoHolds no_holds;
      if (!no_holds) return false;
      if (engine_.is_alive()) engine_.close_import(entry->base);
      mapped_bytes_ -= entry->allocation.bytes;
    }
    entry = entries_.erase(entry);
  }
  return true;
}

ImportCache::Entry* ImportCache::acquire(const Export& source) {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
    return entry.owner == source.owner && entry.allocation.id == source.allocation.id;
  });
  if (found == entries_.rend()) {
    if (!open(source)) return nullptr;
  } else {
    entries_.splice(entries_.end(), entries_, std::prev(found.base()));
  }
  Entry& entry = entries_.back();
  if (entry.base == nullptr) return nullptr;
  ++entry.users;
  return &entry;
}

void ImportCache::give_back(Entry& entry) {
  --entry.users;
  entry.last_used = Clock::now();
}

bool ImportCache::open(const Export& source) {
  // Another allocation at the same address has been freed, and the driver refuses to map both.
  const auto is_stale = [&](const Entry& entry) {
    return entry.owner == source.owner && overlap(entry.allocation, source.allocation);
  };
  const auto is_full = [&](const Entry&) {
    return entries_.size() >= max_entries ||
           mapped_bytes_ + source.allocation.bytes > *parameters().device_ipc_cache;
  };
  if (!close_unused_if(is_stale) || !close_unused_if(is_full)) return false;

  std::byte* base = nullptr;
  if (engine_.import_memory(source.handle, base) == Status::ok) {
    mapped_bytes_ += source.allocation.bytes;
    add_to(Statistic::device_imports);
  } else {
    base = nullptr;
  }
  entries_.push_back({source.owner, source.allocation, base, 0, Clock::now()});
  return true;
}

void ImportCache::close_unused_since(Clock::time_point time) {
  close_unused_if([&](const Entry& entry) { return entry.last_used <= time; });
}

}  // namespace skua::accelerator
