#pragma once

#include "mpi/bindings/fortran/arguments.hpp"

namespace skua::fortran {

struct NativeDescriptor : Descriptor {
  explicit NativeDescriptor(const InteroperableDescriptor* given) {
    address = given->address;
    offset = 0;
    element_bytes = given->element_bytes;
    version = 0;
    rank = given->rank;
    type = 0;
    attribute = 0;
    span = 1;
    if (address == nullptr) return;
    for (int index = 0; index < given->rank; ++index) {
      dimensions[index] = {given->dimensions[index].stride_in_bytes, 0, given->dimensions[index].extent - 1};
    }
  }

  operator const Descriptor*() const { return this; }
};

// The usual buffers, which a call passes on with no Sections.
[[gnu::always_inline]] inline bool is_scalar_or_dense_vector(const Descriptor* section) {
  return section->rank == 0 ||
         (section->rank == 1 && section->dimensions[0].stride * section->span == section->element_size());
}

// Turns the array sections of one call into plain addresses. A contiguous one needs nothing more.
class Sections {
 public:
  Sections(const char* function, Call::Owner owner, const int* handle) : call_{function, owner, handle} {}

  // Describes the section by a datatype, and points `count` and `datatype` to that.
  template <class Count>
  void* typed(const Descriptor* section, Count*& count, int*& datatype, int partitions = 1) {
    static constinit Count one = 1;
    if (has_gaps(section) && view(section, partitions, *count, datatype)) count = &one;
    return section->address;
  }
  // For collectives, whose buffers share a datatype or are counted in its extent.
  void* copied(const Descriptor* section, SectionUse use) {
    return has_gaps(section) ? copy(section, use) : section->address;
  }
  // For memory that MPI goes on using by its address.
  void* whole(const Descriptor* section) {
    if (has_gaps(section)) code = skua_fortran_refuse_section(&call_);
    return section->address;
  }
  void* first(const Descriptor* section) const { return section->address; }

  // After the call. The request is that of a collective that is still to run.
  void finish(const int* request, int* ierror) {
    if (view_count_ + copy_count_ != 0) release(request);
    give(ierror, code);
  }

  int code = MPI_SUCCESS;

 private:
  static constexpr int most_buffers = 2;

  bool has_gaps(const Descriptor* section) const;
  bool view(const Descriptor* section, int partitions, MPI_Count count, int*& datatype);
  void* copy(const Descriptor* section, SectionUse use);
  void release(const int* request);

  Call call_;
  int view_count_ = 0;
  int copy_count_ = 0;
  int views_[most_buffers];
  SectionCopy* copies_[most_buffers];
};

}  // namespace skua::fortran
