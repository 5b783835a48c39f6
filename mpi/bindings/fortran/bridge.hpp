#pragma once

#include <cstdint>

#include "mpi/bindings/fortran/descriptor.hpp"
#include "mpi/datatype/section_use.hpp"

// What a Fortran library needs from its C library beyond the MPI functions. Handles are Fortran's.
namespace skua {

class SectionCopy;

namespace fortran {

// Tells the C function that is being called that one of its arguments is Fortran's: a procedure, or the extra
// state of an attribute key. So the call can pass through a profiling library as the C call that it is.
struct Announcement {
  const void* argument = nullptr;
  bool is_wide = false;
};

// A call, and the object whose error handler hears of its failure.
struct Call {
  enum class Owner { none, communicator, window, file };

  const char* function;
  Owner owner;
  const int* handle;
};

// Zero, or for the rank -1, where a communicator is not valid or has no topology.
struct Shape {
  int rank = -1;
  int peers = 0;
  int indegree = 0;
  int outdegree = 0;
};

#pragma GCC visibility push(default)
extern "C" {

// This thread's.
Announcement* skua_fortran_announcement();

void skua_fortran_shape(int comm, Shape* shape);

// C sees an attribute that Fortran set as a pointer to its integer. That lives while any attribute has it.
void* skua_fortran_box(std::int64_t value, bool is_wide);
void skua_fortran_release_box(void* box);
// Fortran sees an attribute that C set as its address.
std::int64_t skua_fortran_unbox(void* attribute);

// These three call the error handler if they fail, and return an error code.
// Replaces the datatype by a new one for each partition, unless the C function has an argument to refuse.
int skua_fortran_view(const Call* call, const Descriptor* section, int partitions, std::int64_t count,
                      int* datatype);
int skua_fortran_copy(const Call* call, const Descriptor* section, SectionUse use, SectionCopy** copy,
                      void** address);
int skua_fortran_refuse_section(const Call* call);
// As MPI_Type_free, which a profile would count as a call of the program's.
void skua_fortran_end_view(int datatype);
// Ends the copy, or leaves it to a collective's request if there is one.
void skua_fortran_end_copy(SectionCopy* copy, const int* request);

}  // extern "C"
#pragma GCC visibility pop

}  // namespace fortran
}  // namespace skua
