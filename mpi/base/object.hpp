#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "mpi/base/handle_table.hpp"
#include "mpi/base/threading.hpp"

namespace skua {

// Constructor argument for an object with a fixed handle, such as MPI_INT.
struct Predefined {
  HandleIndex index;
};

// Whether two threads may make or free objects of a class at once even below MPI_THREAD_MULTIPLE, as they may
// infos and sessions. A class that programs make in their loops can save the locks by saying that they may
// not.
template <class T>
inline constexpr bool is_made_by_any_thread = true;

// Base of everything a program holds a handle to. The handle counts as one reference.
// Predefined objects are not counted: their owner decides how long they live.
template <class T>
class Object {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  static T* find(HandleIndex index) { return static_cast<T*>(static_cast<Object*>(table_.find(index))); }

  HandleIndex index() const { return index_; }
  bool is_predefined() const { return index_ < HandleTable::first_dynamic; }

  void retain() const {
    if (!is_predefined()) add_references(1);
  }
  void release() const {
    if (!is_predefined() && add_references(-1) == 0) destroy();
  }
  // Makes the handle of a predefined object invalid.
  void withdraw_handle() const { table_.erase(index_); }

 protected:
  Object() : index_(table_.insert(this)) {}
  explicit Object(Predefined predefined) : index_(predefined.index) {
    table_.insert_predefined(index_, this);
  }
  ~Object() { table_.erase(index_); }

 private:
  int add_references(int change) const {
    if (threads_enabled) return std::atomic_ref(references_).fetch_add(change) + change;
    return references_ += change;
  }
  [[gnu::noinline]] void destroy() const { delete static_cast<const T*>(this); }

  [[gnu::visibility("hidden")]] static constinit inline HandleTable table_{is_made_by_any_thread<T>};
  HandleIndex index_;
  mutable int references_ = 0;
};

// Shared ownership of an Object.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  Ref(T* object) : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(T& object) : Ref(&object) {}
  template <class Other>
  Ref(const Ref<Other>& other) : Ref(other.get()) {}
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(other.detach()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

  // Hands the reference to the caller, which is how the program's handle comes to own one.
  T* detach() { return std::exchange(object_, nullptr); }

 private:
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace skua
