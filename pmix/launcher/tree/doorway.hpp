#pragma once

#include <string>

#include "mpi/base/descriptor.hpp"
#include "pmix/launcher/system/event_loop.hpp"

namespace skua::launcher {

// A port at which a daemon waits for its parent. It closes with this object.
class Doorway {
 public:
  // Listens only on this host's address that leads to `toward`.
  explicit Doorway(const std::string& toward);

  const std::string& address() const { return address_; }
  const std::string& port() const { return port_; }

  // The first connection that starts with the secret. Others are told nothing, and cannot keep it out.
  Descriptor admit(const std::string& secret, Milliseconds patience) const;

 private:
  Descriptor listener_;
  std::string address_;
  std::string port_;
};

// Starts to connect to a numeric address. A failure shows when the socket is used.
Descriptor dial(const std::string& address, int port);

}  // namespace skua::launcher
