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

  // Says that a fault has made its kind of traffic useless for good. The lane is locked.
  virtual void seal() {}
};

using ExtensionSlot = std::unique_ptr<Extension>;

}  // namespace skua
