#pragma once

namespace skua {

// What a call does with the copy of an array section.
enum class SectionUse { read, write, write_in_background };

}  // namespace skua
