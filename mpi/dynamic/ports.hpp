#pragma once

#include <memory>

#include "mpi/comm/roll.hpp"
#include "mpi/dynamic/socket.hpp"

namespace skua::dynamic {

// Where the leaders of two groups trade their rolls. Its name is that of a socket, and then a secret that
// a caller has to know. Calls block, and any thread may make them.
class Port {
 public:
  Port();

  // Throws MPI_ERR_PORT unless this process has opened it.
  static std::shared_ptr<Port> find(const std::string& name);
  // Throws MPI_ERR_PORT if the port is not open, or does not answer in time.
  static comm::Roll call(const std::string& name, const comm::Roll& ours, std::chrono::seconds patience);

  std::string name() const;
  // Nothing once the deadline has passed or the port is closed.
  std::optional<comm::Roll> answer(const comm::Roll& ours, Deadline deadline) const;
  void close() const { listener_.shut(); }

 private:
  std::string socket_name_;
  std::string secret_;
  Listener listener_;
};

}  // namespace skua::dynamic
