#include "mpi/core/errhandler.hpp"

#include <string>

#include "mpi/base/text.hpp"
#include "mpi/core/error_codes.hpp"
#include "pmix/client/job.hpp"

namespace skua {
namespace {

class EndJob : public Errhandler {
 public:
  explicit EndJob(Predefined predefined) : Errhandler(predefined) {}

  int handle(HandleIndex /*owner*/, const Failure& failure) const override {
    const std::string rank = failure.rank < 0 ? "" : concat("rank ", failure.rank, ": ");
    const std::string line =
        concat(rank, failure.function, ": ", failure.detail, " (", error_codes::name(failure.code), ")");
    const bool fits_exit_status = failure.code > 0 && failure.code < 126;
    pmix::abort_job(fits_exit_status ? failure.code : 1, line);
  }
};

class Return : public Errhandler {
 public:
  explicit Return(Predefined predefined) : Errhandler(predefined) {}

  int handle(HandleIndex /*owner*/, const Failure& failure) const override { return failure.code; }
};

[[maybe_unused]] const Errhandler* const handlers_at_load[] = {&Errhandler::fatal(), &Errhandler::abort(),
                                                               &Errhandler::returns()};

}  // namespace

Errhandler& Errhandler::fatal() {
  static Errhandler& handler = *new EndJob(Predefined{1});
  return handler;
}

Errhandler& Errhandler::abort() {
  static Errhandler& handler = *new EndJob(Predefined{2});
  return handler;
}

Errhandler& Errhandler::returns() {
  static Errhandler& handler = *new Return(Predefined{3});
  return handler;
}

}  // namespace skua
