#pragma once

#include <cstdint>
#include <limits>

#include "mpi/base/object.hpp"
#include "mpi/base/units.hpp"
#include "mpi/datatype/short_vector.hpp"

namespace skua {

class Datatype;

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
  // Each ABI has its own values for all but plain numbers.
  enum class Meaning : std::uint8_t {
    number,
    order,             // the value is an ArrayOrder
    distribution,      // the value is a Distribution
    default_argument,  // stands for MPI_DISTRIBUTE_DFLT_DARG
    undefined,         // stands for MPI_UNDEFINED
  };
  struct Integer {
    int value;
    Meaning meaning = Meaning::number;
  };

  Combiner combiner = Combiner::named;
  ShortVector<Integer, 12> integers;
  ShortVector<Displacement, 4> addresses;
  ShortVector<Count, 4> large_counts;
  ShortVector<Ref<const Datatype>, 4> types;
};

}  // namespace skua
