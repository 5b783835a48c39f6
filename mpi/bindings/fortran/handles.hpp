#pragma once

#include <type_traits>

#include "family.hpp"

// Handles that a call gives or changes, and arrays of handles. Where C's are ints, none needs converting.
namespace skua::fortran {

// The C form of an array, which is on the stack if it is short.
template <class Element>
class Scratch {
 public:
  explicit Scratch(long size) : size_(size), data_(size > short_size ? new Element[size] : short_) {}
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (data_ != short_) delete[] data_;
  }

  operator Element*() const { return data_; }

 protected:
  static constexpr long short_size = 64;

  long size_;
  Element* data_;
  Element short_[short_size];
};

// Writes only a change, since the program may have passed a constant.
template <class Handle>
class ChangedHandle {
 public:
  ChangedHandle(int* target, Handle initial) : target_(target), initial_(initial), value_(initial) {}
  ChangedHandle(const ChangedHandle&) = delete;
  ~ChangedHandle() {
    if (value_ != initial_) *target_ = fortran_handle(value_);
  }

  operator Handle*() { return &value_; }

 private:
  int* target_;
  Handle initial_;
  Handle value_;
};

template <class Handle>
class Handles : public Scratch<Handle> {
 public:
  Handles(const int* handles, long count) : Scratch<Handle>(count) {
    for (long index = 0; index < count; ++index) this->data_[index] = c_handle<Handle>(handles[index]);
  }
};

template <class Handle>
class ChangedHandles : public Handles<Handle> {
 public:
  ChangedHandles(int* handles, long count) : Handles<Handle>(handles, count), targets_(handles) {}
  ~ChangedHandles() {
    for (long index = 0; index < this->size_; ++index) {
      const int handle = fortran_handle(this->data_[index]);
      if (handle != targets_[index]) targets_[index] = handle;
    }
  }

 private:
  int* targets_;
};

// Stands in for any of those classes.
struct SameHandles {
  SameHandles(int* handles, long /*unused*/) : handles(handles) {}
  operator int*() const { return handles; }

  int* handles;
};

template <class Handle, template <class> class Converted>
using UnlessInt = std::conditional_t<std::is_same_v<Handle, int>, SameHandles, Converted<Handle>>;

template <class Handle>
UnlessInt<Handle, ChangedHandle> c_changed_handle(int* handle) {
  return {handle, c_handle<Handle>(*handle)};
}

template <class Handle>
UnlessInt<Handle, ChangedHandle> c_new_handle(int* handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return {handle, reinterpret_cast<Handle>(-1L)};
  } else {
    return {handle, 0};
  }
}

template <class Handle>
using c_handles = UnlessInt<Handle, Handles>;
template <class Handle>
using c_changed_handles = UnlessInt<Handle, ChangedHandles>;

}  // namespace skua::fortran
