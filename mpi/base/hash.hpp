#pragma once

#include <cstdint>
#include <string_view>

namespace skua {

// Folds a value into a hash with SplitMix64's finaliser. Every process computes the same result.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash += (value + 1) * 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31);
}

constexpr std::uint64_t mix(std::uint64_t hash, std::string_view text) {
  for (const char character : text) hash = mix(hash, static_cast<unsigned char>(character));
  return mix(hash, text.size());
}

}  // namespace skua
