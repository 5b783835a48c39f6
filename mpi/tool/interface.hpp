#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "mpi/base/error.hpp"

// MPI_T. It is independent of MPI's own start and end, and thread-safe whatever MPI's thread level.
namespace skua::tool {

// Calls of initialize() and finalize() nest. The last finalize() frees every handle.
void initialize();
void finalize();

// All other functions of this folder need one. An event's callback may make another.
class [[nodiscard]] Lock {
 public:
  Lock() { acquire(); }
  ~Lock() { release(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  static void acquire();
  static void release();
};

void require_initialized();

enum class Verbosity { user_basic, user_detail, tuner_basic, tuner_detail };
enum class Binding { none, communicator };

// Names for the numbers from 0 up.
struct Enumeration {
  std::string_view name;
  std::vector<std::string_view> items;
};

using HandleId = std::uintptr_t;

// The objects of one class that a tool holds handles to. No id is used twice, so a stale one is an error.
template <class T, ErrorClass error_class = ErrorClass::tool_invalid_handle>
class Registry {
 public:
  HandleId add(T object) {
    objects_.emplace(++last_id_, std::move(object));
    return last_id_;
  }
  T& at(HandleId id) {
    const auto found = objects_.find(id);
    if (found == objects_.end()) fail(error_class, "the handle is null, has been freed or belongs elsewhere");
    return found->second;
  }
  T take(HandleId id) {
    at(id);
    return std::move(objects_.extract(id).mapped());
  }
  std::map<HandleId, T>& all() { return objects_; }

 private:
  // Above the special handles, and shared so that one session's handles mean nothing in another.
  static inline HandleId last_id_ = 255;
  std::map<HandleId, T> objects_;
};

// Never destroyed, so exit handlers may still call MPI_T.
template <class T>
T& everlasting() {
  static T& object = *new T;
  return object;
}

// Variables, events and categories are each a list of entries with names.

template <class List>
const auto& entry_at(const List& entries, int index) {
  if (index < 0 || index >= std::ssize(entries)) {
    fail(ErrorClass::tool_invalid_index, "the index is ", index, ", but must be 0 to ", entries.size() - 1);
  }
  return entries[index];
}

template <class List>
int index_of(const List& entries, std::string_view name) {
  for (int index = 0; index < std::ssize(entries); ++index) {
    if (entries[index].name == name) return index;
  }
  fail(ErrorClass::tool_invalid_name, "nothing has the name \"", name, '"');
}

}  // namespace skua::tool
