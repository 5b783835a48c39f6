#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace skua {
struct UserCall;
}

namespace skua::check {

// Who made a call and where, in a form that means the same to another process.
struct Origin {
  // That of its Site.
  static const Origin& of(UserCall& call);

  // Without the _c of a large-count form.
  std::string_view function() const;
  // Such as "MPI_Send at solver.c:12". This is slow.
  std::string describe() const;

  auto operator<=>(const Origin&) const = default;

  std::array<char, 40> name{};
  // The place of the call: a hash of the path of its program or library, and the address within that.
  std::uint64_t offset = 0;
  std::uint32_t module = 0;
  // In its job.
  int rank = 0;
};

// A place where the program calls a function. There is one object for each, which lasts for good.
struct Site {
  // During the call. It may look at the stack, and take the loader's lock.
  static const Site& of(UserCall& call);

  Origin origin;
  // The path of the program or library, or empty if the call comes from neither.
  std::string module;
};

}  // namespace skua::check
