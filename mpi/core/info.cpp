#include "mpi/core/info.hpp"

#include <algorithm>
#include <mutex>

#include "mpi/base/error.hpp"

namespace skua {
namespace {

constinit std::mutex info_mutex;

[[maybe_unused]] const Info& environment_at_load = Info::environment();

auto find_key(auto& entries, std::string_view key) {
  return std::find_if(entries.begin(), entries.end(), [&](const auto& entry) { return entry.first == key; });
}

}  // namespace

Info& Info::environment() {
  static Info& info = *new Info(Predefined{1});
  return info;
}

const Info& Info::none() {
  static const Info& info = *new Info(Predefined{2});
  return info;
}

std::optional<std::string> Info::get(std::string_view key) const {
  const std::lock_guard lock(info_mutex);
  const auto entry = find_key(entries_, key);
  if (entry == entries_.end()) return std::nullopt;
  return entry->second;
}

void Info::set(std::string_view key, std::string_view value) {
  const std::lock_guard lock(info_mutex);
  if (const auto entry = find_key(entries_, key); entry != entries_.end()) {
    entry->second = value;
  } else {
    entries_.emplace_back(key, value);
  }
}

void Info::merge(const Info& other) {
  for (const auto& [key, value] : other.entries()) set(key, value);
}

void Info::erase(std::string_view key) {
  const std::lock_guard lock(info_mutex);
  const auto entry = find_key(entries_, key);
  if (entry == entries_.end()) fail(ErrorClass::info_nokey, "the info object has no key \"", key, '"');
  entries_.erase(entry);
}

int Info::size() const {
  const std::lock_guard lock(info_mutex);
  return static_cast<int>(entries_.size());
}

std::string Info::key(int position) const {
  const std::lock_guard lock(info_mutex);
  if (position < 0 || position >= std::ssize(entries_)) {
    fail(ErrorClass::arg, "n is ", position, ", but the info object has ", entries_.size(), " keys");
  }
  return entries_[position].first;
}

std::vector<Info::Entry> Info::entries() const {
  const std::lock_guard lock(info_mutex);
  return entries_;
}

Ref<Info> Info::dup() const {
  Ref<Info> copy = make_ref<Info>();
  copy->entries_ = entries();
  return copy;
}

}  // namespace skua
