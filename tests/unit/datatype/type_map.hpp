#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/datatype/constructors.hpp"
#include "tests/unit/thrown.hpp"

namespace skua {

using enum PredefinedType;

inline const Datatype& named(PredefinedType which) { return Datatype::predefined(which); }

#define EXPECT_FAILS(error_class, expression) \
  EXPECT_EQ(thrown_by([&] { expression; }), ErrorClass::error_class)

// A datatype beside the standard's naive description of it: a list of every basic element.
struct TypeMap {
  struct Entry {
    Displacement offset;
    Displacement size;
  };

  Ref<const Datatype> type;
  std::vector<Entry> entries;
  Displacement lower = 0;
  Displacement upper = 0;
  bool marked = false;

  Displacement extent() const { return upper - lower; }
  bool is_blank() const { return entries.empty() && !marked; }

  void add(const TypeMap& old, Displacement at, Count copies = 1) {
    for (; copies > 0 && !old.is_blank(); --copies, at += old.extent()) {
      if (is_blank() || (old.marked && !marked)) {
        lower = at + old.lower;
        upper = at + old.upper;
      } else if (old.marked == marked) {
        lower = std::min(lower, at + old.lower);
        upper = std::max(upper, at + old.upper);
      }
      marked |= old.marked;
      for (const Entry& entry : old.entries) entries.push_back({at + entry.offset, entry.size});
    }
  }

  void resize(Displacement new_lower, Displacement new_extent) {
    lower = new_lower;
    upper = new_lower + new_extent;
    marked = true;
  }

  void pad() {
    if (marked) return;
    for (const Entry& entry : entries) {
      while (extent() % entry.size != 0) ++upper;
    }
  }
};

class RandomTypes {
 public:
  explicit RandomTypes(unsigned seed) : random_(seed) {}

  Count between(Count low, Count high) { return low + static_cast<Count>(random_() % (high - low + 1)); }

  TypeMap next(int depth) {
    if (depth == 0) {
      constexpr PredefinedType basics[] = {mpi_char, mpi_short, mpi_int, mpi_double, mpi_integer16};
      const Datatype& type = named(basics[between(0, 4)]);
      return {type, {{0, type.extent()}}, 0, type.extent()};
    }
    const TypeMap old = next(depth - 1);
    // Mostly few blocks, but sometimes more than a layout spells out.
    const Count blocks = old.entries.size() < 20 && between(0, 2) == 0 ? between(9, 20)
                         : between(0, 12) == 0                         ? 0
                                                                       : between(1, 3);
    TypeMap map;
    switch (between(0, 5)) {
      case 0: map = vector(old, blocks); break;
      case 1: map = indexed(old, blocks); break;
      case 2: map = structure(old, blocks, depth); break;
      case 3: map = subarray(old); break;
      case 4: map = darray(old); break;
      default:
        map = old;
        map.resize(between(-16, 16), between(0, 1) != 0 ? old.extent() : between(-40, 80));
        map.type = make_resized(*old.type, map.lower, map.extent());
    }
    map.pad();
    return map;
  }

 private:
  std::vector<Count> several(Count count, Count low, Count high) {
    std::vector<Count> values(count);
    for (Count& value : values) value = between(low, high);
    return values;
  }

  TypeMap vector(const TypeMap& old, Count blocks) {
    const Count length = between(1, 3);
    const bool in_bytes = between(0, 1) != 0;
    const Count stride = in_bytes ? between(-90, 90) : between(-4, 4);
    TypeMap map{in_bytes ? make_hvector(blocks, length, stride, *old.type)
                         : make_vector(blocks, length, stride, *old.type)};
    for (Count i = 0; i < blocks; ++i) map.add(old, i * stride * (in_bytes ? 1 : old.extent()), length);
    return map;
  }

  TypeMap indexed(const TypeMap& old, Count blocks) {
    const Count variant = between(0, 3);
    const Count length = between(1, 2);
    const std::vector lengths = variant < 2 ? several(blocks, 0, 3) : several(blocks, length, length);
    const std::vector places = several(blocks, -20, 20);
    TypeMap map{variant == 0   ? make_indexed(lengths, places, *old.type)
                : variant == 1 ? make_hindexed(lengths, places, *old.type)
                : variant == 2 ? make_indexed_block(length, places, *old.type)
                               : make_hindexed_block(length, places, *old.type)};
    for (Count i = 0; i < blocks; ++i)
      map.add(old, places[i] * (variant % 2 == 0 ? old.extent() : 1), lengths[i]);
    return map;
  }

  TypeMap structure(const TypeMap& old, Count blocks, int depth) {
    const TypeMap other = next(static_cast<int>(between(0, depth - 1)));
    const std::vector lengths = several(blocks, 0, 2);
    const std::vector places = several(blocks, -60, 60);
    std::vector<const Datatype*> types;
    TypeMap map;
    for (Count i = 0; i < blocks; ++i) {
      const TypeMap& member = between(0, 1) != 0 ? old : other;
      types.push_back(member.type.get());
      map.add(member, places[i], lengths[i]);
    }
    map.type = make_struct(lengths, places, types);
    return map;
  }

  template <class Holds>
  static TypeMap array(const TypeMap& old, Numbers sizes, ArrayOrder order, Holds holds) {
    TypeMap map;
    for (Count i = 0; i < sizes[0] * sizes[1]; ++i) {
      const bool held = order == ArrayOrder::c ? holds(0, i / sizes[1]) && holds(1, i % sizes[1])
                                               : holds(0, i % sizes[0]) && holds(1, i / sizes[0]);
      if (held) map.add(old, i * old.extent());
    }
    map.resize(0, sizes[0] * sizes[1] * old.extent());
    return map;
  }

  TypeMap subarray(const TypeMap& old) {
    const std::vector sizes = several(2, 1, 4);
    const Count lengths[] = {between(1, sizes[0]), between(1, sizes[1])};
    const Count starts[] = {between(0, sizes[0] - lengths[0]), between(0, sizes[1] - lengths[1])};
    const auto order = static_cast<ArrayOrder>(between(0, 1));
    TypeMap map = array(old, sizes, order,
                        [&](int d, Count i) { return i >= starts[d] && i < starts[d] + lengths[d]; });
    map.type = make_subarray(sizes, lengths, starts, order, *old.type);
    return map;
  }

  TypeMap darray(const TypeMap& old) {
    const std::vector sizes = several(2, 1, 7);
    Distribution distributions[2];
    int grid[2];
    int arguments[2];
    Count lengths[2];
    for (int d = 0; d < 2; ++d) {
      distributions[d] = static_cast<Distribution>(between(0, 2));
      grid[d] = distributions[d] == Distribution::none ? 1 : static_cast<int>(between(1, 3));
      const Count extra = between(0, 2);
      lengths[d] =
          extra + (distributions[d] == Distribution::cyclic ? 1 : (sizes[d] + grid[d] - 1) / grid[d]);
      arguments[d] = extra == 0 ? default_distribution_argument : static_cast<int>(lengths[d]);
    }
    const int rank = static_cast<int>(between(0, grid[0] * grid[1] - 1));
    const int position[] = {rank / grid[1], rank % grid[1]};
    const auto order = static_cast<ArrayOrder>(between(0, 1));
    TypeMap map =
        array(old, sizes, order, [&](int d, Count i) { return i / lengths[d] % grid[d] == position[d]; });
    map.type = make_darray(grid[0] * grid[1], rank, sizes, distributions, arguments, grid, order, *old.type);
    return map;
  }

  std::mt19937 random_;
};

}  // namespace skua
