#pragma once

#include <vector>

#include "mpi/datatype/buffer.hpp"
#include "mpi/datatype/section_use.hpp"

namespace skua {

// A Fortran array section. Counts and datatypes apply to it as if its elements were contiguous.
class Section {
 public:
  Section(void* first_element, std::size_t element_bytes)
      : address_(static_cast<std::byte*>(first_element)), run_(static_cast<Count>(element_bytes)) {}

  // Fastest first. The stride is in bytes.
  void add_dimension(Count extent, Displacement stride);

  std::byte* address() const { return address_; }
  Count bytes() const;

  // One element of the result, at address(), covers the same data with the same signature.
  // Throws if the data does not fit in the section.
  Ref<Datatype> view(Count count, const Datatype& type) const;
  // Each element of the result is one partition. Throws unless all partitions have the same shape.
  Ref<Datatype> partition_view(Count partitions, Count count, const Datatype& type) const;

 private:
  struct Dimension {
    Count extent;
    Displacement stride;
  };

  void check_fit(Count count, const Datatype& type) const;
  Displacement place_of(Count offset) const;
  Ref<Datatype> regular_view(Count count, const Datatype& type) const;
  Ref<Datatype> irregular_view(Count count, const Datatype& type) const;

  std::byte* address_;
  // The contiguous bytes that the first dimension repeats.
  Count run_;
  std::vector<Dimension> dimensions_;
};

// A contiguous copy of a section, for calls in which no datatype of its own could describe it.
class SectionCopy {
 public:
  SectionCopy(const Section& section, SectionUse use);

  void* data() { return copy_.data(); }
  void copy_in();
  void copy_out() const;

 private:
  Ref<Datatype> view_;
  Buffer section_;
  SectionUse use_;
  std::vector<std::byte> copy_;
  std::vector<std::byte> copied_in_;
};

}  // namespace skua
