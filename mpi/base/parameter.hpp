#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skua {

// A setting of type T: bool, int, std::size_t (a size in bytes) or std::string.
template <class T>
class Parameter {
 public:
  Parameter(std::vector<void*>& registry, std::string_view /*name*/, T default_value,
            std::string_view /*help*/)
      : value_(std::move(default_value)) {
    registry.push_back(this);
  }
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_;
};

}  // namespace skua
