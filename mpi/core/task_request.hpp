#pragma once

#include "mpi/core/request.hpp"
#include "mpi/core/task.hpp"

namespace skua {

// A request that is complete when its Task is.
class TaskRequest : public Request, private Poller {
 public:
  void launch() final;

 protected:
  using Request::Request;

  virtual Schedule& schedule() = 0;
  // Starts the task on schedule().
  virtual Task run() = 0;

 private:
  bool poll() final;
  void conclude();

  Task task_;
};

}  // namespace skua
