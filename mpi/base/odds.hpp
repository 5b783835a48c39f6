#pragma once

// Conditions on the paths where each instruction counts. [[unlikely]] means one in ten to the compiler, so
// after a dozen of those it takes the path itself for unlikely, and spills its registers for the rare cases.
namespace skua {

[[gnu::always_inline]] inline bool rarely(bool condition) {
  return __builtin_expect_with_probability(static_cast<long>(condition), 0, 0.999) != 0;
}
[[gnu::always_inline]] inline bool usually(bool condition) { return !rarely(!condition); }

}  // namespace skua
