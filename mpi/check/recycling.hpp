#pragma once

#include <cstddef>

#include "mpi/base/pool.hpp"
#include "mpi/base/threading.hpp"

// Memory for what is kept of each request. With malloc that would cost more than a short message does.
namespace skua::check {

// A base for the classes that are made with new.
class Recycled {
 public:
  static void* operator new(std::size_t bytes) {
    const Guard guard(mutex_);
    return pool_.allocate(bytes);
  }
  static void operator delete(void* block, std::size_t bytes) {
    const Guard guard(mutex_);
    pool_.release(block, bytes);
  }

 private:
  [[gnu::visibility("hidden")]] static inline OptionalMutex mutex_;
  // Never destroyed, for exit handlers.
  [[gnu::visibility("hidden")]] static inline Pool& pool_ = *new Pool;
};

// The same for containers.
template <class T>
struct Recycler {
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(Recycler<Other> /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(Recycled::operator new(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { Recycled::operator delete(block, count * sizeof(T)); }
  bool operator==(const Recycler&) const = default;
};

}  // namespace skua::check
