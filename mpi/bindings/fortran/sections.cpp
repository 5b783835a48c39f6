#include "mpi/bindings/fortran/sections.hpp"

namespace skua::fortran {

// Once the call has failed, no more is done.
bool Sections::has_gaps(const Descriptor* section) const {
  return code == MPI_SUCCESS && !section->is_contiguous();
}

bool Sections::view(const Descriptor* section, int partitions, MPI_Count count, int*& datatype) {
  int view = *datatype;
  code = skua_fortran_view(&call_, section, partitions, count, &view);
  if (view == *datatype) return false;
  datatype = &views_[view_count_++];
  *datatype = view;
  return true;
}

void* Sections::copy(const Descriptor* section, SectionUse use) {
  void* address = nullptr;
  code = skua_fortran_copy(&call_, section, use, &copies_[copy_count_], &address);
  if (code == MPI_SUCCESS) ++copy_count_;
  return address;
}

void Sections::release(const int* request) {
  // An operation in flight keeps its datatype alive.
  while (view_count_ > 0) skua_fortran_end_view(views_[--view_count_]);
  while (copy_count_ > 0)
    skua_fortran_end_copy(copies_[--copy_count_], code == MPI_SUCCESS ? request : nullptr);
}

}  // namespace skua::fortran
