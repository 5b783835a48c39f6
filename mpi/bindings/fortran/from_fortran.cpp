#include "mpi/bindings/fortran/from_fortran.hpp"

#include <map>
#include <memory>
#include <mutex>

#include "mpi/bindings/fortran/bridge.hpp"
#include "mpi/bindings/kinds/values.hpp"

namespace skua::bindings {
namespace {

thread_local fortran::Announcement announcement;

struct Box {
  std::unique_ptr<FortranInteger> integer;
  int holders;
};

std::mutex boxes_mutex;

// By the address of the integer. Never destroyed, for exit handlers.
std::map<void*, Box>& boxes() {
  static auto& boxes = *new std::map<void*, Box>;
  return boxes;
}

void* make_box(FortranInteger value) {
  auto integer = std::make_unique<FortranInteger>(value);
  void* address = integer->address();
  const std::lock_guard guard(boxes_mutex);
  boxes()[address] = {std::move(integer), 1};
  return address;
}

std::int64_t as_integer(void* value) {
  const std::lock_guard guard(boxes_mutex);
  const auto box = boxes().find(value);
  return box == boxes().end() ? reinterpret_cast<std::intptr_t>(value) : box->second.integer->value();
}

}  // namespace

bool is_from_fortran(const void* argument) {
  return argument != nullptr && argument == announcement.argument;
}

std::optional<FortranInteger> fortran_extra_state(const void* argument) {
  if (!is_from_fortran(argument)) return std::nullopt;
  if (announcement.is_wide) return FortranInteger(*static_cast<const std::int64_t*>(argument), true);
  return FortranInteger(*static_cast<const int*>(argument), false);
}

void hold_attribute(void* value) {
  const std::lock_guard guard(boxes_mutex);
  if (const auto box = boxes().find(value); box != boxes().end()) ++box->second.holders;
}

void release_attribute(void* value) {
  const std::lock_guard guard(boxes_mutex);
  const auto box = boxes().find(value);
  if (box != boxes().end() && --box->second.holders == 0) boxes().erase(box);
}

std::optional<void*> FortranKeyval::copy_value(int owner, int keyval, void* value) {
  using Copy = void(int*, int*, void*, void*, void*, int*, int*);
  FortranInteger in(as_integer(value), extra_state.is_wide());
  FortranInteger out(0, extra_state.is_wide());
  int flag = 0;
  int code = MPI_SUCCESS;
  reinterpret_cast<Copy*>(copy)(&owner, &keyval, extra_state.address(), in.address(), out.address(), &flag,
                                &code);
  check_callback(code, "attribute copy");
  if (flag == 0) return std::nullopt;
  if (out.value() != FortranInteger(as_integer(value), out.is_wide()).value()) return make_box(out);
  // A value that is handed on unchanged stays what it was, to C too.
  hold_attribute(value);
  return value;
}

void FortranKeyval::delete_value(int owner, int keyval, void* value) {
  using Delete = void(int*, int*, void*, void*, int*);
  FortranInteger integer(as_integer(value), extra_state.is_wide());
  int code = MPI_SUCCESS;
  reinterpret_cast<Delete*>(erase)(&owner, &keyval, integer.address(), extra_state.address(), &code);
  check_callback(code, "attribute delete");
}

}  // namespace skua::bindings

namespace skua::fortran {

Announcement* skua_fortran_announcement() { return &bindings::announcement; }
void* skua_fortran_box(std::int64_t value, bool is_wide) { return bindings::make_box({value, is_wide}); }
void skua_fortran_release_box(void* box) { bindings::release_attribute(box); }
std::int64_t skua_fortran_unbox(void* attribute) { return bindings::as_integer(attribute); }

}  // namespace skua::fortran
