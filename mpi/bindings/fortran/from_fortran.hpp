#pragma once

#include <cstdint>
#include <optional>

// The C library's side of callbacks and attributes that come from Fortran.
namespace skua::bindings {

// An INTEGER, which in MPI-1's attribute calls is narrower than an address.
class FortranInteger {
 public:
  FortranInteger(std::int64_t value, bool is_wide)
      : wide_(value), narrow_(static_cast<int>(value)), is_wide_(is_wide) {}

  bool is_wide() const { return is_wide_; }
  std::int64_t value() const { return is_wide_ ? wide_ : narrow_; }
  void* address() { return is_wide_ ? static_cast<void*>(&wide_) : &narrow_; }

 private:
  std::int64_t wide_;
  int narrow_;
  bool is_wide_;
};

// For an argument of the present call.
bool is_from_fortran(const void* argument);
std::optional<FortranInteger> fortran_extra_state(const void* argument);

// Count the attributes that have a value. They do nothing to one that C set.
void hold_attribute(void* value);
void release_attribute(void* value);

// An attribute key whose callbacks are Fortran procedures.
struct FortranKeyval {
  std::optional<void*> copy_value(int owner, int keyval, void* value);
  void delete_value(int owner, int keyval, void* value);

  void* copy;
  void* erase;
  FortranInteger extra_state;
};

}  // namespace skua::bindings
