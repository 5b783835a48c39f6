#include "mpi/coll/reduction.hpp"

namespace skua::coll {

void Reduction::stage_input(const Buffer& input) {
  staged_input_ = Scratch(bytes);
  pack(input, 0, staged_input_.span());
  in = staged_input_.data();
}

void Reduction::stage_output() {
  staged_output_ = Scratch(output_->bytes());
  out = staged_output_.data();
}

}  // namespace skua::coll
