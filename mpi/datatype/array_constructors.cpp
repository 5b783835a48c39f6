#include <algorithm>

#include "mpi/base/error.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/type_builder.hpp"

namespace skua {
namespace {

void check_sizes(const char* name, const Numbers& sizes) {
  if (sizes.size() == 0) fail(ErrorClass::arg, "ndims is 0; it must be at least 1");
  for (std::size_t i = 0; i < sizes.size(); ++i) check_entry(name, i, sizes[i], 1);
}

// Part of an array. select(dimension, slice, step) picks among the slices, `step` apart, of one dimension.
template <class Select>
Shape array_shape(const Numbers& sizes, ArrayOrder order, const Datatype& old, Select select) {
  Shape shape = Shape::of(old);
  Displacement step = old.extent();
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::size_t dimension = order == ArrayOrder::fortran ? i : sizes.size() - 1 - i;
    const Displacement next_step = checked_product(step, sizes[dimension]);
    shape = select(dimension, shape, step);
    step = next_step;
  }
  return shape.resized(0, step);
}

// Every distribution deals out blocks in turn. This is their length.
Count dealt_length(std::size_t dimension, Count size, Distribution distribution, int argument,
                   int processes) {
  if (distribution == Distribution::none) {
    if (processes != 1) {
      fail(ErrorClass::arg, "array_of_psizes[", dimension, "] is ", processes,
           "; it must be 1 with MPI_DISTRIBUTE_NONE");
    }
    return size;
  }
  const Count shortest = distribution == Distribution::block ? (size - 1) / processes + 1 : 1;
  if (argument == default_distribution_argument) return shortest;
  check_entry("array_of_dargs", dimension, argument, shortest);
  return std::min<Count>(argument, size);
}

// The slices that one of `processes` gets when `size` of them are dealt out in blocks of `length`.
Shape dealt_shape(const Shape& slice, Displacement step, Count size, Count length, int processes,
                  int position) {
  const Count whole_blocks = size / length;
  const Count own_blocks = whole_blocks / processes + (position < whole_blocks % processes ? 1 : 0);
  ShapeBuilder shape;
  if (own_blocks > 0) {
    const Displacement period = own_blocks > 1 ? processes * length * step : 0;
    shape.append(slice.repeated(length, step).repeated(own_blocks, period).shifted(position * length * step));
  }
  if (position == whole_blocks % processes) {
    shape.append(slice.repeated(size % length, step).shifted(whole_blocks * length * step));
  }
  return std::move(shape).finish();
}

// The grid of processes is row-major whatever the order of the array.
std::vector<int> grid_position(int size, int rank, std::span<const int> grid_sizes) {
  if (size < 1) fail(ErrorClass::arg, "size is ", size, "; it must be at least 1");
  if (rank < 0 || rank >= size) fail(ErrorClass::arg, "rank is ", rank, "; it must be from 0 to ", size - 1);
  std::vector<int> position(grid_sizes.size());
  Count processes = 1;
  for (std::size_t i = grid_sizes.size(); i-- > 0;) {
    check_entry("array_of_psizes", i, grid_sizes[i], 1, size / processes);
    position[i] = static_cast<int>(rank / processes % grid_sizes[i]);
    processes *= grid_sizes[i];
  }
  if (processes != size)
    fail(ErrorClass::arg, "the product of array_of_psizes is ", processes, "; it must be size, ", size);
  return position;
}

}  // namespace

Ref<Datatype> make_subarray(const Numbers& sizes, const Numbers& subsizes, const Numbers& starts,
                            ArrayOrder order, const Datatype& old, CountForm form) {
  check_sizes("array_of_sizes", sizes);
  Shape shape = array_shape(sizes, order, old, [&](std::size_t i, const Shape& slice, Displacement step) {
    check_entry("array_of_subsizes", i, subsizes[i], 0, sizes[i]);
    check_entry("array_of_starts", i, starts[i], 0, sizes[i] - subsizes[i]);
    return slice.repeated(subsizes[i], step).shifted(starts[i] * step);
  });
  return TypeBuilder(Combiner::subarray, form)
      .integer(static_cast<int>(sizes.size()))
      .counts(sizes)
      .counts(subsizes)
      .counts(starts)
      .integer(static_cast<int>(order))
      .build(std::move(shape), old);
}

Ref<Datatype> make_darray(int size, int rank, const Numbers& global_sizes,
                          std::span<const Distribution> distributions, std::span<const int> arguments,
                          std::span<const int> grid_sizes, ArrayOrder order, const Datatype& old,
                          CountForm form) {
  check_sizes("array_of_gsizes", global_sizes);
  const std::vector<int> position = grid_position(size, rank, grid_sizes);
  Shape shape =
      array_shape(global_sizes, order, old, [&](std::size_t i, const Shape& slice, Displacement step) {
        const Count length = dealt_length(i, global_sizes[i], distributions[i], arguments[i], grid_sizes[i]);
        return dealt_shape(slice, step, global_sizes[i], length, grid_sizes[i], position[i]);
      });

  TypeBuilder builder(Combiner::darray, form);
  builder.integer(size).integer(rank).integer(static_cast<int>(global_sizes.size())).counts(global_sizes);
  for (const Distribution distribution : distributions) builder.integer(static_cast<int>(distribution));
  for (const int argument : arguments) builder.integer(argument);
  for (const int processes : grid_sizes) builder.integer(processes);
  return builder.integer(static_cast<int>(order)).build(std::move(shape), old);
}

}  // namespace skua
