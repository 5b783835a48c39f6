#pragma once

#include "constant_lists.h"
#include "mpi/base/object.hpp"
#include "mpi/bindings/kinds/values.hpp"

// The kinds of parameter that are handles.
namespace skua::bindings {

// Specialized for each core class that programs hold handles to. `kind` is a number from 1 to 15 that
// keeps different classes' handles apart; it is MPICH's where MPICH has one.
template <class T>
struct HandleTraits;

template <class T>
using Handles = abi::Handles<HandleTraits<std::remove_const_t<T>>>;
template <class T>
using Handle = typename HandleTraits<std::remove_const_t<T>>::Handle;

template <class T>
Handle<T> handle_of(HandleIndex index) {
  return Handles<T>::handle_of(index);
}

template <class T>
Handle<T> null_handle() {
  return handle_of<T>(0);
}

template <class T>
T* find_object(Handle<T> handle) {
  return T::find(Handles<T>::index_of(handle));
}

// Messages show every handle in hexadecimal.
inline const void* as_address(const void* handle) { return handle; }
inline const void* as_address(int handle) {
  return reinterpret_cast<const void*>(std::uintptr_t{static_cast<unsigned>(handle)});
}

// What messages say about one class of handle.
struct HandleWords {
  ErrorClass error_class;
  const char* noun;
  const char* null_name;
};

[[noreturn, gnu::cold]] void fail_handle(const HandleWords& words, const char* name, const void* handle,
                                         bool is_null);
[[noreturn, gnu::cold]] void fail_free(const HandleWords& words, bool is_predefined);

// How many handles the program holds to each object. An object that the library still uses outlives its
// handles, so without this count a second free would take one of the library's references.
class HeldHandles {
 public:
  constexpr HeldHandles(const char* noun, bool always_locks) : noun_(noun), always_locks_(always_locks) {}

  void add(HandleIndex index);
  void remove(HandleIndex index);
  int count(HandleIndex index) const;

 private:
  const char* noun_;
  bool always_locks_;
  // Never destroyed, for exit handlers.
  std::vector<int>* counts_ = nullptr;
};

template <class T>
constinit inline HeldHandles held_handles{HandleTraits<T>::words.noun, is_made_by_any_thread<T>};

namespace kind {

template <class T>
struct Object {
  using Core = std::remove_const_t<T>;

  static T& read(Argument<Handle<T>> handle) {
    T* object = find_object<Core>(handle.value);
    if (object == nullptr) refuse(handle);
    return *object;
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void refuse(Argument<Handle<T>> handle) {
    fail_handle(HandleTraits<Core>::words, handle.name, as_address(handle.value),
                handle.value == null_handle<T>());
  }

  // The new handle owns a reference.
  static Handle<T> write(Ref<const Core> object) {
    if (!object) return null_handle<T>();
    held_handles<Core>.add(object->index());
    return handle_of<T>(object.detach()->index());
  }
};

}  // namespace kind

// Throws unless the program may free this object's handle.
template <class T>
void check_freeable(const T& object) {
  if (object.is_predefined() || held_handles<T>.count(object.index()) == 0) {
    fail_free(HandleTraits<T>::words, object.is_predefined());
  }
}

// Sets the handle to null, once `drop` has released the handle's reference without throwing.
template <class Kind, class C>
void free_handle(const InOut<Kind, C>& handle, auto drop) {
  const Ref object(&*handle);
  check_freeable(*object);
  drop(*object);
  held_handles<typename Kind::Core>.remove(object->index());
  handle = nullptr;
}

template <class Kind, class C>
void free_handle(const InOut<Kind, C>& handle) {
  free_handle(handle, [](const auto& object) { object.release(); });
}

// For the classes whose predefined objects are also given out as new handles, such as MPI_GROUP_EMPTY.
template <class Kind, class C>
void free_any_handle(const InOut<Kind, C>& handle) {
  if (handle->is_predefined()) {
    handle = nullptr;
  } else {
    free_handle(handle);
  }
}

}  // namespace skua::bindings
