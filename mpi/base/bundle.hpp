#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <vector>

// Values and texts as bytes for another process of the same version.
namespace skua {

// Each text follows its size.
std::string bundle(const std::vector<std::string>& texts);
std::vector<std::string> unbundle(std::string_view bundled);

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

[[noreturn]] void fail_on_foreign_bytes();

// Takes a value from the front of `bytes`.
template <class T>
T take(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) fail_on_foreign_bytes();
  T value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

}  // namespace skua
