#pragma once

#include <vector>

#include "mpi/core/request.hpp"
#include "mpi/core/task.hpp"

namespace skua {

// A request that is complete when its Task is.
class TaskRequest : public Request, private Poller {
 public:
  // Work that goes with each run of the task, such as copying an operand in and out.
  struct Bracket {
    virtual ~Bracket() = default;
    virtual void before() = 0;
    virtual void after() = 0;
  };

  void launch() final;
  // With no lock held. A run that has begun already gets only its after().
  void add(std::unique_ptr<Bracket> bracket);

 protected:
  using Request::Request;

  virtual Schedule& schedule() = 0;
  // Starts the task on schedule().
  virtual Task run() = 0;

 private:
  bool poll() final;
  void conclude();
  void give_up(const Error& fault);

  std::vector<std::unique_ptr<Bracket>> brackets_;
  Task task_;
};

}  // namespace skua
