#pragma once

#include <memory>

namespace skua {

// State that a higher layer keeps on an object of the core, which cannot know its type.
class Extension {
 public:
  Extension() = default;
  Extension(const Extension&) = delete;
  Extension& operator=(const Extension&) = delete;
  virtual ~Extension() = default;
};

using ExtensionSlot = std::unique_ptr<Extension>;

}  // namespace skua
