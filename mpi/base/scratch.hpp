#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace skua {

// Uninitialised host memory for the length of an operation.
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(std::size_t bytes) : data_(new std::byte[bytes]), bytes_(bytes) {}

  std::byte* data() const { return data_.get(); }
  std::size_t size() const { return bytes_; }
  std::span<std::byte> span() const { return {data(), bytes_}; }

 private:
  std::unique_ptr<std::byte[]> data_;
  std::size_t bytes_ = 0;
};

}  // namespace skua
