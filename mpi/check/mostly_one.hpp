#pragma once

#include <optional>
#include <span>
#include <vector>

namespace skua::check {

// A list that allocates nothing for its first element.
template <class T>
class MostlyOne {
 public:
  MostlyOne() = default;
  MostlyOne(const MostlyOne&) = delete;
  MostlyOne& operator=(const MostlyOne&) = delete;

  void add(const auto& argument) {
    if (all_.empty()) [[likely]] {
      all_ = {&only_.emplace(argument), 1};
    } else {
      add_another(T(argument));
    }
  }

  bool empty() const { return all_.empty(); }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  [[gnu::noinline]] void add_another(T element) {
    if (many_.empty()) many_.push_back(std::move(all_[0]));
    many_.push_back(std::move(element));
    all_ = many_;
  }

  std::span<T> all_;
  std::optional<T> only_;
  std::vector<T> many_;
};

}  // namespace skua::check
