#pragma once

#include <array>
#include <cstddef>

#include "mpi/base/arithmetic.hpp"

namespace skua {

// out[i] = left[i] op right[i]. `out` is one of the operands or overlaps neither. No alignment is needed.
using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes);
// Null where an operator is not defined for a primitive.
using KernelTable = std::array<std::array<Kernel, primitive_count>, operator_count>;

enum class InstructionSet : std::uint8_t { portable, avx2, avx512 };

InstructionSet best_instruction_set();
KernelTable kernels_for(InstructionSet instructions);

// The best for this CPU, chosen when the library loads.
[[gnu::visibility("hidden")]] extern KernelTable host_kernels;

}  // namespace skua
