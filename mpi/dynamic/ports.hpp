#pragma once

#include <atomic>
#include <memory>

#include "mpi/dynamic/line.hpp"

namespace skua::dynamic {

// Where the leaders of two groups get a Line to each other. Its name is that of a socket, and then a secret
// that a caller has to know. Callers on other hosts come by way of the launcher. Calls block, and any thread
// may make them.
class Port {
 public:
  Port();
  ~Port() { close(); }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  // Throws MPI_ERR_PORT unless this process has opened it.
  static std::shared_ptr<Port> find(const std::string& name);
  // Throws MPI_ERR_PORT if the port is not open, or does not answer in time.
  static std::unique_ptr<Line> call(const std::string& name, std::chrono::seconds patience);

  std::string name() const;
  // Null once the deadline has passed or the port is closed.
  std::unique_ptr<Line> answer(Deadline deadline);
  void close();

 private:
  std::unique_ptr<Line> next_caller(Deadline deadline);

  std::string socket_name_;
  std::string secret_;
  Listener listener_;
  std::atomic<bool> is_open_ = true;
  bool is_listed_ = false;
  // The token of the latest caller from another host.
  std::string answered_;
};

}  // namespace skua::dynamic
