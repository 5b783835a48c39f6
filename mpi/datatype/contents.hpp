#pragma once

#include <cstdint>
#include <limits>

#include "mpi/base/object.hpp"
#include "mpi/base/units.hpp"
#include "mpi/datatype/short_vector.hpp"

namespace skua {

class Datatype;
template <>
inline constexpr bool is_made_by_any_thread<Datatype> = false;

enum class Combiner : std::uint8_t {
  named,
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  f90_real,
  f90_complex,
  f90_integer,
  resized,
  value_index,
};
enum class ArrayOrder : std::uint8_t { c, fortran };
enum class Distribution : std::uint8_t { none, block, cyclic };
// MPI_DISTRIBUTE_DFLT_DARG
inline constexpr int default_distribution_argument = std::numeric_limits<int>::min();

// The call that made a datatype, as MPI_Type_get_contents gives it. The envelope is the combiner and the
// four sizes. Only a type from a _c constructor has large counts, and only the _c calls can decode it.
struct Contents {
  // MPI_UNDEFINED, which is the same in every ABI.
  static constexpr int undefined = -32766;

  Combiner combiner = Combiner::named;
  // Those of a subarray or darray include this file's constants, which are not the ABI's.
  ShortVector<int, 12> integers;
  ShortVector<Displacement, 4> addresses;
  ShortVector<Count, 4> large_counts;
  ShortVector<Ref<const Datatype>, 4> types;
};

}  // namespace skua
