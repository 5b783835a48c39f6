#pragma once

#include <span>

namespace skua::topo {

// MPI_Dims_create: replaces the zeros with falling factors, so that the product of all is `nodes`. The
// largest and the smallest factor are as close as can be, and a tie goes to the greater last factors.
void choose_dimensions(int nodes, std::span<int> extents);

}  // namespace skua::topo
