#pragma once

#include "mpi/bindings/fortran/arguments.hpp"

namespace skua::fortran {

struct NativeDescriptor : Descriptor {
  explicit NativeDescriptor(const InteroperableDescriptor* given);

  operator const Descriptor*() const { return this; }
};

// Turns the array sections of one call into plain addresses. A contiguous one needs nothing more.
class Sections {
 public:
  Sections(const char* function, Call::Owner owner, const int* handle) : call_{function, owner, handle} {}

  // Describes the section by a datatype, and points `count` and `datatype` to that.
  template <class Count>
  [[gnu::always_inline]] void* typed(const Descriptor* section, Count*& count, int*& datatype,
                                     int partitions = 1) {
    static constinit Count one = 1;
    if (needs_work(section) && view(section, partitions, *count, datatype)) count = &one;
    return section->address;
  }
  // For collectives, whose buffers share a datatype or are counted in its extent.
  void* copied(const Descriptor* section, SectionUse use) {
    return needs_work(section) ? copy(section, use) : section->address;
  }
  // For memory that MPI goes on using by its address.
  void* whole(const Descriptor* section) {
    if (needs_work(section)) code = skua_fortran_refuse_section(&call_);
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

  [[gnu::always_inline]] bool needs_work(const Descriptor* section) const {
    const bool is_plain_vector =
        section->rank == 1 && section->dimensions[0].stride * section->span == section->element_size();
    if (section->rank == 0 || is_plain_vector) [[likely]]
      return false;
    return has_gaps(section);
  }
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
