#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <iterator>

#include "mpi/base/units.hpp"

namespace skua {

// An array of counts or displacements, of 32 or 64 bits, read where its owner has it.
class Numbers {
 public:
  template <class Array,
            std::signed_integral T = std::iter_value_t<decltype(std::data(std::declval<Array&>()))>>
    requires(sizeof(T) == sizeof(int) || sizeof(T) == sizeof(Count))
  Numbers(const Array& array) : Numbers(std::data(array), std::size(array), sizeof(T)) {}
  static Numbers copies_of(const Count& value, std::size_t size) { return {&value, size, 0}; }

  std::size_t size() const { return size_; }
  Count operator[](std::size_t index) const {
    return step_ == sizeof(int) ? load<int>(index * step_) : load<Count>(index * step_);
  }

  // Returns use(at), where at(i) is this[i] and is quicker in a loop.
  template <class Use>
  auto visit(Use use) const {
    if (step_ != sizeof(int))
      return use([self = *this](std::size_t i) { return self.load<Count>(i * self.step_); });
    return use([self = *this](std::size_t i) -> Count { return self.load<int>(i * sizeof(int)); });
  }

  template <class T>
  void copy_to(T* out) const {
    if (step_ == sizeof(T) && size_ != 0) {
      std::memcpy(out, first_, size_ * sizeof(T));
    } else {
      for (std::size_t i = 0; i < size_; ++i) out[i] = static_cast<T>((*this)[i]);
    }
  }

 private:
  Numbers(const void* first, std::size_t size, std::size_t step)
      : first_(static_cast<const std::byte*>(first)), size_(size), step_(step) {}

  // By way of bytes, because MPI_Count is long in one ABI and long long in another.
  template <class T>
  T load(std::size_t offset) const {
    T value = 0;
    std::memcpy(&value, first_ + offset, sizeof value);
    return value;
  }

  const std::byte* first_;
  std::size_t size_;
  std::size_t step_;
};

}  // namespace skua
