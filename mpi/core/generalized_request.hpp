#pragma once

#include <functional>

#include "mpi/core/request.hpp"

namespace skua {

// A request whose operation the program carries out itself.
class GeneralizedRequest final : public Request {
 public:
  // They are called with no lock held, and throw an Error if the program's function fails.
  struct Callbacks {
    std::function<void(Status& status)> query;
    std::function<void()> free;
    std::function<void(bool complete)> cancel;
  };

  // MPI_Grequest_start.
  static Request& begin(Callbacks callbacks);
  // MPI_Grequest_complete. Throws MPI_ERR_REQUEST for any other kind of request.
  static void end(Request& request);

  explicit GeneralizedRequest(Callbacks callbacks) : Request(Lane::at(0)), callbacks_(std::move(callbacks)) {}

  Outcome finish() override;
  Outcome inspect() override;
  void cancel() override { callbacks_.cancel(is_complete()); }
  void free() override;

 private:
  void dispose();

  Callbacks callbacks_;
  bool freed_ = false;
};

}  // namespace skua
