#pragma once

#include "mpi/bindings/kinds/communicators.hpp"

namespace skua::bindings::kind {

struct RankRange {
  static Group::Range read(Argument<int*> range) { return {range.value[0], range.value[1], range.value[2]}; }
};

}  // namespace skua::bindings::kind
