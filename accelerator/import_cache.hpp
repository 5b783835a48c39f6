#pragma once

#include <chrono>
#include <list>

#include "accelerator/interface.hpp"

namespace skua::accelerator {

// A place in one process's device memory, as plain data that lets another process on the node map it.
struct Export {
  ExportHandle handle;
  std::int64_t owner;
  // In the owner's address space.
  Allocation allocation;
  std::size_t offset;
};

// Other processes' allocations that are mapped here. Opening one costs far more than a message, so mappings
// are kept. But a mapping holds on to memory that its owner has freed, so they are not kept for long.
class ImportCache {
 public:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::int64_t owner;
    Allocation allocation;
    // Null if the import failed, which is as slow to find out again.
    std::byte* base;
    int users;
    Clock::time_point last_used;
  };

  explicit ImportCache(Engine& engine) : engine_(engine) {}

  // The entry stays until it is given back. Null if the memory cannot be mapped.
  Entry* acquire(const Export& source);
  static void give_back(Entry& entry);

  // Closes the mappings that nobody has used since `time`.
  void close_unused_since(Clock::time_point time);
  bool is_empty() const { return entries_.empty(); }

 private:
  // False if it has to be put off.
  bool open(const Export& source);
  template <class Predicate>
  bool close_unused_if(Predicate should_close);

  Engine& engine_;
  // The most recently used is last.
  std::list<Entry> entries_;
  std::size_t mapped_bytes_ = 0;
};

}  // namespace skua::accelerator
