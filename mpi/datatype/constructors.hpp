#pragma once

#include <optional>
#include <span>

#include "mpi/datatype/datatype.hpp"
#include "mpi/datatype/numbers.hpp"

// MPI's type constructors. Each checks its arguments and that the result fits in 64 bits. The caller
// checks only the number of blocks or dimensions, from which it makes arrays of equal length.
namespace skua {

// Whether the program called the int or the _c form, which only decoding can tell.
enum class CountForm : std::uint8_t { integer, large };

Ref<Datatype> make_dup(const Datatype& old);
Ref<Datatype> make_contiguous(Count count, const Datatype& old, CountForm form = CountForm::large);
Ref<Datatype> make_vector(Count count, Count block_length, Count stride, const Datatype& old,
                          CountForm form = CountForm::large);
Ref<Datatype> make_hvector(Count count, Count block_length, Displacement stride, const Datatype& old,
                           CountForm form = CountForm::large);
Ref<Datatype> make_indexed(const Numbers& block_lengths, const Numbers& displacements, const Datatype& old,
                           CountForm form = CountForm::large);
Ref<Datatype> make_hindexed(const Numbers& block_lengths, const Numbers& displacements, const Datatype& old,
                            CountForm form = CountForm::large);
Ref<Datatype> make_indexed_block(Count block_length, const Numbers& displacements, const Datatype& old,
                                 CountForm form = CountForm::large);
Ref<Datatype> make_hindexed_block(Count block_length, const Numbers& displacements, const Datatype& old,
                                  CountForm form = CountForm::large);
Ref<Datatype> make_struct(const Numbers& block_lengths, const Numbers& displacements,
                          std::span<const Datatype* const> types, CountForm form = CountForm::large);
Ref<Datatype> make_resized(const Datatype& old, Displacement lower_bound, Displacement extent,
                           CountForm form = CountForm::large);
Ref<Datatype> make_subarray(const Numbers& sizes, const Numbers& subsizes, const Numbers& starts,
                            ArrayOrder order, const Datatype& old, CountForm form = CountForm::large);
// An argument may be default_distribution_argument.
Ref<Datatype> make_darray(int size, int rank, const Numbers& global_sizes,
                          std::span<const Distribution> distributions, std::span<const int> arguments,
                          std::span<const int> grid_sizes, ArrayOrder order, const Datatype& old,
                          CountForm form = CountForm::large);

// The same arguments give the same permanent type. Nothing stands for MPI_UNDEFINED.
const Datatype& f90_real_type(std::optional<int> precision, std::optional<int> range);
const Datatype& f90_complex_type(std::optional<int> precision, std::optional<int> range);
const Datatype& f90_integer_type(int range);

enum class TypeClass : std::uint8_t { integer, real, complex, logical };
// MPI_Type_match_size.
const Datatype& type_matching_size(TypeClass type_class, int size);
// MPI_Type_get_value_index: the named pair, or null if there is none.
const Datatype* value_index_type(const Datatype& value, const Datatype& index);

}  // namespace skua
