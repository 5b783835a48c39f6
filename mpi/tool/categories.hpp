#pragma once

#include <span>

#include "mpi/tool/interface.hpp"

namespace skua::tool {

// How a category's control variables may be set.
enum class Scope { read_only, local, all_equal };

// Variables and events fall into categories by how their names begin.
struct Category {
  std::string_view name;
  std::string_view description;
  std::vector<std::string_view> prefixes;
  Scope scope;

  // The indices of the entries that lie in this category.
  template <class List>
  std::vector<int> select(const List& entries) const {
    std::vector<int> indices;
    for (int index = 0; index < std::ssize(entries); ++index) {
      if (&of(entries[index].name) == this) indices.push_back(index);
    }
    return indices;
  }
  std::vector<int> subcategories() const;

  static const Category& of(std::string_view name);
};

// The first holds all the others, and whatever fits none of them.
std::span<const Category> categories();

}  // namespace skua::tool
