#include "mpi/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace skua {

void throw_error(ErrorClass error_class, std::string message) {
  throw Error(error_class, std::move(message));
}

void fail_system(std::string_view action) {
  const int cause = errno;
  fail(cause == ENOMEM ? ErrorClass::no_mem : ErrorClass::other, action, ": ",
       std::generic_category().message(cause));
}

}  // namespace skua
