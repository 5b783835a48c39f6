#pragma once

#include "pmix/launcher/head/bulletin.hpp"

namespace skua::launcher {

// The names that the ranks of all jobs publish. Those of the bulletin go there.
class Names {
 public:
  Names(Tree& tree, Bulletin& bulletin);

  bool contains(const std::string& key) const { return values_.contains(key); }
  // False if the name is not published.
  bool replace(const std::string& key, const std::string& value);

 private:
  // All or none.
  bool add(const std::map<std::string, std::string>& values);

  std::map<std::string, std::string> values_;
};

}  // namespace skua::launcher
