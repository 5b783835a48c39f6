#pragma once

#include <array>
#include <vector>

#include "mpi/base/handle_table.hpp"

namespace skua {

class Request;

// Maps handle indices to requests. Unlike a HandleTable it is written without a lock: it grows by pages
// that never move, and each page belongs to one lane.
class RequestTable {
 public:
  static constexpr HandleIndex page_size = 4096;

  static Request* find(HandleIndex index) {
    if (index >= HandleTable::limit || pages_[index / page_size] == nullptr) return nullptr;
    return slot(index);
  }
  static Request*& slot(HandleIndex index) { return pages_[index / page_size][index % page_size]; }

  // Returns the first index of a new page.
  static HandleIndex add_page();

 private:
  [[gnu::visibility("hidden")]] static inline std::array<Request**, HandleTable::limit / page_size> pages_{};
};

// One lane's share of the table.
class RequestIndices {
 public:
  HandleIndex insert(Request& request) {
    if (free_count_ == 0) [[unlikely]]
      refill();
    const HandleIndex index = free_[--free_count_];
    RequestTable::slot(index) = &request;
    return index;
  }

  void erase(HandleIndex index) {
    RequestTable::slot(index) = nullptr;
    free_[free_count_++] = index;
  }

  void refill();

 private:
  // It has room for all of the lane's indices.
  std::vector<HandleIndex> free_;
  std::size_t free_count_ = 0;
};

}  // namespace skua
