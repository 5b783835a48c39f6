#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace skua {

// A vector that holds its first few elements in itself. A datatype has many lists, nearly always short, and
// allocating them would be most of the cost of making one.
template <class T, std::size_t few>
class ShortVector {
 public:
  ShortVector() {}  // NOLINT(modernize-use-equals-default): the union rules that out
  ShortVector(const ShortVector&) = delete;
  ShortVector& operator=(const ShortVector&) = delete;
  ~ShortVector() { release(); }

  std::size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  const T* data() const { return begin_; }
  const T* begin() const { return begin_; }
  const T* end() const { return end_; }
  const T& operator[](std::size_t index) const { return begin_[index]; }
  const T& back() const { return end_[-1]; }
  T& back() { return end_[-1]; }

  void reserve(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - begin_)) grow(count);
  }
  void push_back(T value) {
    if (end_ == limit_) [[unlikely]]
      grow(size() + 1);
    std::construct_at(end_++, std::move(value));
  }
  // For plain numbers, of which new ones are left for the caller to set. Returns the first.
  T* resize(std::size_t count) {
    static_assert(std::is_trivial_v<T>);
    reserve(count);
    end_ = begin_ + count;
    return begin_;
  }
  void clear() { std::destroy(begin_, std::exchange(end_, begin_)); }

 private:
  [[gnu::noinline]] void grow(std::size_t count) {
    count = std::max(count, 2 * size());
    T* const larger = std::allocator<T>().allocate(count);
    T* const end = std::uninitialized_move(begin_, end_, larger);
    release();
    begin_ = larger;
    end_ = end;
    limit_ = larger + count;
  }
  void release() {
    std::destroy(begin_, end_);
    if (begin_ != own_) std::allocator<T>().deallocate(begin_, limit_ - begin_);
  }

  T* begin_ = own_;
  T* end_ = own_;
  T* limit_ = own_ + few;
  union {
    T own_[few];
  };
};

}  // namespace skua
