#pragma once

#include "mpi/bindings/fortran/from_fortran.hpp"
#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/core/error_codes.hpp"

namespace skua::bindings {

namespace kind {

struct KnownErrorCode : ErrorCode {
  static int read(Argument<int> given) {
    const int code = ErrorCode::read(given);
    if (!error_codes::exists(code)) {
      fail(ErrorClass::arg, given.name, " is ", given.value,
           ", which is neither predefined nor added by the program");
    }
    return code;
  }
};

}  // namespace kind

template <class T>
constexpr Errhandler::Kind errhandler_kind = Errhandler::Kind::any;
template <>
inline constexpr Errhandler::Kind errhandler_kind<Communicator> = Errhandler::Kind::communicator;
template <>
inline constexpr Errhandler::Kind errhandler_kind<Session> = Errhandler::Kind::session;

template <class T>
class ProgramErrhandler : public Errhandler {
 public:
  using Function = void(Handle<T>*, int*, ...);

  explicit ProgramErrhandler(Function* function)
      : Errhandler(errhandler_kind<T>),
        function_(function),
        is_fortran_(is_from_fortran(reinterpret_cast<void*>(function))) {}

  int handle(HandleIndex owner, const Failure& failure) const override {
    Handle<T> object = handle_of<T>(owner);
    int code = abi_error_code(failure.code);
    if (is_fortran_) {
      int number = Handles<T>::to_int(object);
      reinterpret_cast<void (*)(int*, int*)>(reinterpret_cast<void (*)()>(function_))(&number, &code);
    } else {
      function_(&object, &code, nullptr);
    }
    return core_error_code(code);
  }

 private:
  Function* function_;
  bool is_fortran_;
};

template <class T>
Ref<Errhandler> make_errhandler(typename ProgramErrhandler<T>::Function* function) {
  return make_ref<ProgramErrhandler<T>>(function);
}

template <class T>
void set_errhandler(T& object, Errhandler& handler) {
  handler_for(errhandler_kind<T>, handler);
  const Guard guard(errhandler_mutex);
  object.errhandler = handler;
  if (static_cast<void*>(&object) == Communicator::self()) self_has_own_errhandler = true;
}

}  // namespace skua::bindings
