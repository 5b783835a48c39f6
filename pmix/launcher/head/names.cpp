#include "pmix/launcher/head/names.hpp"

#include <pmix_common.h>

#include <algorithm>

namespace skua::launcher {

Names::Names(Tree& tree, Bulletin& bulletin) {
  tree.on<Publish>([&](const Publish& order, Sender from) {
    if (!bulletin.serve(order, from))
      tree.answer(from, {add(order.values) ? PMIX_SUCCESS : PMIX_ERR_DUPLICATE_KEY});
  });
  tree.on<LookUp>([&](const LookUp& order, Sender from) {
    if (bulletin.serve(order, from)) return;
    tree.answer(from,
                contains(order.key) ? Answer{PMIX_SUCCESS, values_[order.key]} : Answer{PMIX_ERR_NOT_FOUND});
  });
  tree.on<Unpublish>([&](const Unpublish& order, Sender from) {
    std::size_t removed = 0;
    for (const std::string& key : order.keys) removed += values_.erase(key);
    tree.answer(from, {removed == order.keys.size() ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND});
  });
}

bool Names::add(const std::map<std::string, std::string>& values) {
  if (std::ranges::any_of(values, [this](const auto& entry) { return contains(entry.first); })) return false;
  values_.insert(values.begin(), values.end());
  return true;
}

bool Names::replace(const std::string& key, const std::string& value) {
  if (!contains(key)) return false;
  values_[key] = value;
  return true;
}

}  // namespace skua::launcher
