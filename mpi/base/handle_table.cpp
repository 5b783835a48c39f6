#include "mpi/base/handle_table.hpp"

#include <algorithm>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/base/spin_lock.hpp"

namespace skua {
namespace {

// A real lock, because info objects and sessions are thread-safe at every thread level.
constinit SpinLock table_mutex;

}  // namespace

struct HandleTable::Storage {
  // Outgrown arrays are kept for threads that are still reading them.
  std::vector<std::vector<void*>> arrays;
  std::vector<HandleIndex> free_indices;
  HandleIndex next_unused = first_dynamic;
};

HandleTable::Storage& HandleTable::storage() {
  if (storage_ == nullptr) {
    storage_ = new Storage;
    grow();
  }
  return *storage_;
}

void HandleTable::grow() {
  const HandleIndex capacity = capacity_;
  if (capacity == limit) fail(ErrorClass::no_mem, "more than ", limit, " objects of one kind are in use");
  std::vector<void*>& array = storage_->arrays.emplace_back(2 * std::max(capacity, first_dynamic));
  std::copy_n(slots_.load(), capacity, array.begin());
  storage_->free_indices.reserve(array.size());
  slots_ = array.data();
  capacity_ = static_cast<HandleIndex>(array.size());
}

HandleIndex HandleTable::insert(void* object) {
  const auto lock = lock_if(always_locks_ || threads_enabled, table_mutex);
  Storage& state = storage();
  HandleIndex index = 0;
  if (state.free_indices.empty()) {
    if (state.next_unused == capacity_) grow();
    index = state.next_unused++;
  } else {
    index = state.free_indices.back();
    state.free_indices.pop_back();
  }
  slots_.load()[index] = object;
  return index;
}

void HandleTable::insert_predefined(HandleIndex index, void* object) {
  const auto lock = lock_if(always_locks_ || threads_enabled, table_mutex);
  predefined_[index] = object;
}

void HandleTable::erase(HandleIndex index) {
  const auto lock = lock_if(always_locks_ || threads_enabled, table_mutex);
  if (index < first_dynamic) {
    predefined_[index] = nullptr;
    return;
  }
  slots_.load()[index] = nullptr;
  storage_->free_indices.push_back(index);
}

}  // namespace skua
