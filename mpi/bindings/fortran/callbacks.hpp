#pragma once

#include "mpi/bindings/fortran/bridge.hpp"
#include "mpi/bindings/fortran/handles.hpp"

// Turn Fortran's procedures and attributes into C's.
namespace skua::fortran {

// Calls a subroutine whose last argument is its error code.
template <class... Arguments>
int call_back(void* procedure, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments*..., int*)>(procedure)(arguments..., &code);
  return code;
}

// Becomes whichever pointer the C function takes.
struct Procedure {
  template <class Target>
  operator Target*() const {
    return reinterpret_cast<Target*>(address);
  }

  void* address;
};

// An argument that the C library is to know for Fortran's. It then calls back in Fortran's way.
class Announced : public Procedure {
 public:
  explicit Announced(void* argument, bool is_wide = false);
  explicit Announced(MPI_Aint* argument) : Announced(argument, true) {}
  Announced(const Announced&) = delete;
  ~Announced();

 private:
  Announcement outer_;
};

class Attribute {
 public:
  explicit Attribute(const int* value) : box_(skua_fortran_box(*value, false)) {}
  explicit Attribute(const MPI_Aint* value) : box_(skua_fortran_box(*value, true)) {}
  Attribute(const Attribute&) = delete;
  ~Attribute() { skua_fortran_release_box(box_); }

  operator void*() const { return box_; }

 private:
  void* box_;
};

int c_keyval(const int* keyval);
MPI_Aint fortran_attribute(int keyval, void* value);

template <class Integer>
class AttributeResult {
 public:
  AttributeResult(Integer* target, const int* keyval) : target_(target), keyval_(c_keyval(keyval)) {}
  AttributeResult(const AttributeResult&) = delete;
  ~AttributeResult() {
    if (value_ != this) *target_ = static_cast<Integer>(fortran_attribute(keyval_, value_));
  }

  operator void*() { return &value_; }

 private:
  Integer* target_;
  int keyval_;
  void* value_ = this;
};

// The extra state of a generalized request, until its free callback.
struct Generalized {
  static int query(void* self, MPI_Status* status);
  static int free(void* self);
  static int cancel(void* self, int complete);

  void* query_procedure;
  void* free_procedure;
  void* cancel_procedure;
  // The program's own variable, which its callbacks may change.
  MPI_Aint* extra_state;
};

// The extra state of a data representation, which lasts as long as the process.
struct Representation {
  static int extent_of(MPI_Datatype type, MPI_Aint* extent, void* self);

  void* read;
  void* write;
  void* extent;
  MPI_Aint extra_state;
};

bool is_null_conversion(const void* procedure);

// Becomes the int or the _c form of a conversion function.
template <void* Representation::* direction>
struct Conversion {
  template <class Count>
  using Function = int(void*, MPI_Datatype, Count, void*, MPI_Offset, void*);

  template <class Count>
  static int convert(void* user, MPI_Datatype type, Count count, void* file, MPI_Offset position,
                     void* self) {
    auto& representation = *static_cast<Representation*>(self);
    int handle = fortran_handle(type);
    return call_back(representation.*direction, user, &handle, &count, file, &position,
                     &representation.extra_state);
  }

  template <class Count>
  operator Function<Count>*() const {
    return is_null_conversion(procedure) ? nullptr : convert<Count>;
  }

  void* procedure;
};

}  // namespace skua::fortran
