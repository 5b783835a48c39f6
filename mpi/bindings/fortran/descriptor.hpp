#pragma once

#include <cstddef>
#include <cstdint>

namespace skua::fortran {

// How GNU Fortran, since version 8, passes an assumed-rank argument to a procedure that is not BIND(C).
struct Descriptor {
  static constexpr std::int8_t unlimited_type = 10;

  struct Dimension {
    std::ptrdiff_t stride;
    std::ptrdiff_t lower_bound;
    std::ptrdiff_t upper_bound;
  };

  // The compiler gives a CLASS(*) array the size of a pointer for its elements.
  std::ptrdiff_t element_size() const { return type == unlimited_type ? span : element_bytes; }
  std::ptrdiff_t extent(int dimension) const {
    return dimensions[dimension].upper_bound - dimensions[dimension].lower_bound + 1;
  }
  std::ptrdiff_t stride_in_bytes(int dimension) const {
    return dimensions[dimension].stride * (span != 0 ? span : element_bytes);
  }

  // An array that is empty, of assumed size or not allocated counts as contiguous.
  bool is_contiguous() const {
    if (address == nullptr) return true;
    bool contiguous = true;
    std::ptrdiff_t bytes = element_size();
    for (int dimension = 0; dimension < rank; ++dimension) {
      if (extent(dimension) <= 0) return true;
      if (extent(dimension) > 1 && stride_in_bytes(dimension) != bytes) contiguous = false;
      bytes *= extent(dimension);
    }
    return contiguous || bytes == 0;
  }

  void* address;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_bytes;
  int version;
  std::int8_t rank;
  std::int8_t type;
  std::int16_t attribute;
  // What strides count. It exceeds the element in a pointer to one component of an array of structures.
  std::ptrdiff_t span;
  // Only the first `rank` exist.
  Dimension dimensions[15];
};

// How it passes one to a BIND(C) procedure: Fortran 2018's CFI_cdesc_t. Only then does it pass a section of
// components, such as particles%mass, without a copy.
struct InteroperableDescriptor {
  struct Dimension {
    std::ptrdiff_t lower_bound;
    std::ptrdiff_t extent;
    std::ptrdiff_t stride_in_bytes;
  };

  void* address;
  std::ptrdiff_t element_bytes;
  int version;
  std::int8_t rank;
  std::int8_t attribute;
  std::int16_t type;
  Dimension dimensions[15];
};

}  // namespace skua::fortran
