#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace skua::launcher {

// What the jobs have published. Any thread may use it.
class NameTable {
 public:
  // False if the key is taken.
  bool add(const std::string& key, const std::string& value) {
    const std::lock_guard lock(mutex_);
    return values_.emplace(key, value).second;
  }
  // False if the key is not there.
  bool replace(const std::string& key, const std::string& value) {
    const std::lock_guard lock(mutex_);
    if (!values_.contains(key)) return false;
    values_[key] = value;
    return true;
  }
  bool remove(const std::string& key) {
    const std::lock_guard lock(mutex_);
    return values_.erase(key) > 0;
  }
  std::optional<std::string> find(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    return values_.contains(key) ? std::optional(values_.at(key)) : std::nullopt;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> values_;
};

}  // namespace skua::launcher
