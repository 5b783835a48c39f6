#pragma once

#include "transport/processes.hpp"

namespace skua::transport {

// Says that this process may wait for some guests. While it lasts, those on this node count in node_load(),
// and if one of them ends without having finalized, this process's job is ended too.
class Connection {
 public:
  explicit Connection(Guests guests);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

 private:
  Guests guests_;
};

}  // namespace skua::transport
