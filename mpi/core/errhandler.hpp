#pragma once

#include <string_view>

#include "mpi/base/object.hpp"

namespace skua {

// What happens when a call on an object fails. Each language binding derives from it for the program's own.
class Errhandler : public Object<Errhandler> {
 public:
  // The kind of object that a handler may be set on.
  enum class Kind { any, communicator, window, file, session };

  // A failed call.
  struct Failure {
    std::string_view function;
    // An error class, or a code that the program added.
    int code;
    std::string_view detail;
    // The failing process's rank in its job, or negative if it has joined none.
    int rank;
  };

  virtual ~Errhandler() = default;

  static Errhandler& fatal();
  static Errhandler& abort();
  static Errhandler& returns();

  Kind kind() const { return kind_; }

  // `owner` is the object that the handler is set on, or 0 if the call failed to create it.
  // Returns the code for the call to return, which the program's own handler may have changed.
  virtual int handle(HandleIndex owner, const Failure& failure) const = 0;

 protected:
  explicit Errhandler(Kind kind) : kind_(kind) {}
  explicit Errhandler(Predefined predefined) : Object(predefined) {}

 private:
  Kind kind_ = Kind::any;
};

}  // namespace skua
