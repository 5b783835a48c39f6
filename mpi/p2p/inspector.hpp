#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace skua {
class Lane;
struct Buffer;
}  // namespace skua

// What --check sends beside the program's data: a label ahead of each message, and memos of its own.
// Only the inspector knows what they hold. A process that has none ignores them.
namespace skua::p2p {

struct Selector;

using Label = std::array<std::byte, 120>;

// The longest memo, which every transport takes as one packet.
inline constexpr std::size_t memo_limit = 2048;

// Each member is called with the lane's lock held.
class Inspector {
 public:
  virtual Label label(const Buffer& message) = 0;
  // Whether that would give this label.
  virtual bool suits(const Label& label, const Buffer& message) = 0;
  // A labelled message is about to be given to a receive.
  virtual void match(const Label& label, const Selector& message, const Buffer& receive) = 0;
  virtual void read_memo(Lane& lane, std::span<const std::byte> memo) = 0;

 protected:
  ~Inspector() = default;
};

// Set before the first message, if at all.
[[gnu::visibility("hidden")]] inline Inspector* inspector = nullptr;

}  // namespace skua::p2p
