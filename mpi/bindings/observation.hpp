#pragma once

#include "abi.hpp"
#include "mpi/bindings/entry.hpp"
#include "mpi/core/observer.hpp"

namespace skua::bindings {

// Tells the observers of one call. An entry point goes this way unless `calls_are_direct`.
class Observation {
 public:
  Observation(const char* name, std::string_view chapter, const void* caller) noexcept {
    // With braces, all of the call would first be zeroed.
    call_.name = name;
    call_.chapter = chapter;
    call_.caller = caller;
  }
  ~Observation() { current_ = outer_; }
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;

  // Arguments as the program passed them. The call itself refuses the bad ones.
  void comm(MPI_Comm handle) noexcept;
  void outgoing(const void* address, Count count, MPI_Datatype type) noexcept;
  void incoming(const void* address, Count count, MPI_Datatype type) noexcept;
  void destination(int rank) noexcept;
  void source(int rank) noexcept;
  void message(const MPI_Message* handle) noexcept;
  void request(const MPI_Request* result) noexcept;

  // False if MPI is not initialized, and then the call is for refuse().
  bool begin() noexcept {
    if (!runtime::is_active()) return false;
    current_ = &call_;
    for (Observer* observer : observers) observer->begin(call_);
    return true;
  }
  // These return the call's error code.
  int end(int code) noexcept {
    if (code == MPI_SUCCESS && request_ != nullptr) note_request();
    for (auto observer = observers.rbegin(); observer != observers.rend(); ++observer)
      (*observer)->end(call_);
    return code;
  }
  int refuse() const;
  int refuse(const ErrorOwner& owner) const;

 private:
  void note_request() noexcept;

  UserCall call_;
  UserCall*& current_ = UserCall::current();
  UserCall* outer_ = current_;
  const MPI_Request* request_ = nullptr;
};

}  // namespace skua::bindings
