#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mpi/base/object.hpp"

namespace skua {

// Keys and values, in the order in which the keys were first set.
// Thread-safe at every thread level, and usable before initialization, as MPI requires.
class Info : public Object<Info> {
 public:
  using Entry = std::pair<std::string, std::string>;

  Info() = default;

  // MPI_INFO_ENV. Initialization fills it.
  static Info& environment();
  // What MPI_INFO_NULL stands for where hints are optional.
  static const Info& none();

  std::optional<std::string> get(std::string_view key) const;
  void set(std::string_view key, std::string_view value);
  // Sets every key that `other` has.
  void merge(const Info& other);
  // Throws MPI_ERR_INFO_NOKEY if the key is not set.
  void erase(std::string_view key);

  int size() const;
  std::string key(int position) const;
  std::vector<Entry> entries() const;
  Ref<Info> dup() const;

 private:
  explicit Info(Predefined predefined) : Object(predefined) {}

  std::vector<Entry> entries_;
};

}  // namespace skua
