#include "mpi/core/request_table.hpp"

#include <atomic>

#include "mpi/base/error.hpp"

namespace skua {

HandleIndex RequestTable::add_page() {
  static constinit std::atomic<std::size_t> pages_used = 0;
  const std::size_t page = pages_used++;
  if (page >= pages_.size())
    fail(ErrorClass::no_mem, "more than ", HandleTable::limit, " requests are in use");
  pages_[page] = new Request*[page_size]();
  return static_cast<HandleIndex>(page * page_size);
}

void RequestIndices::refill() {
  const HandleIndex first = RequestTable::add_page();
  free_.resize(free_.size() + RequestTable::page_size);
  for (HandleIndex index = first + RequestTable::page_size; index-- > first;) {
    if (index >= HandleTable::first_dynamic) free_[free_count_++] = index;
  }
}

}  // namespace skua
