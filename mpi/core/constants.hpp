#pragma once

namespace skua {

// The core numbers its constants and enumerations as the standard ABI does, so that ABI translates nothing.
inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int proc_null = -3;
inline constexpr int root_rank = -4;
inline constexpr int undefined = -32766;

// The result of comparing groups or communicators.
enum class Similarity : int { identical = 201, congruent, similar, unequal };

}  // namespace skua
