#include "mpi/bindings/entry.hpp"

#include <new>

#include "mpi/bindings/kinds/values.hpp"
#include "mpi/core/error_codes.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/request.hpp"

namespace skua::bindings {
namespace {

ErrorOwner default_owner() {
  const ErrorOwner owner = owner_of(self_has_own_errhandler ? Communicator::self() : Communicator::world());
  return owner.handler ? owner : ErrorOwner{Errhandler::fatal()};
}

int report(const char* function, const ErrorOwner& owner, ErrorClass error_class, const char* detail) {
  if (UserCall* call = UserCall::current()) {
    for (Observer* observer : observers) observer->fail(*call, error_class);
  }
  const int code = static_cast<int>(error_class);
  const std::string rank = runtime::has_started() ? concat("rank ", runtime::self(), ": ") : "";
  error_codes::remember(code, concat(rank, function, ": ", detail));
  return abi_error_code(call_errhandler(owner.handler ? owner : default_owner(), function, code, detail));
}

}  // namespace

OptionalMutex errhandler_mutex;

int call_errhandler(const ErrorOwner& owner, const char* function, int code, std::string_view detail) {
  return owner.handler->handle(owner.index,
                               {function, code, detail, runtime::has_started() ? runtime::self() : -1});
}

int report_failure(const char* function) { return report_failure(function, {}); }

// Anything that is not a std::exception, such as a thread's cancellation, goes on unwinding.
int report_failure(const char* function, const ErrorOwner& owner) {
  try {
    throw;
  } catch (const RequestFailure& failure) {
    return report(function, owner_of(failure.communicator.get()), failure.error.error_class(),
                  failure.error.what());
  } catch (const Error& error) {
    return report(function, owner, error.error_class(), error.what());
  } catch (const std::bad_alloc&) {
    return report(function, owner, ErrorClass::no_mem, "out of memory");
  } catch (const std::exception& error) {
    return report(function, owner, ErrorClass::intern, error.what());
  }
}

}  // namespace skua::bindings
