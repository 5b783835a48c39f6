#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "mpi/base/descriptor.hpp"

// Sockets between one user's processes on this node. Their names are abstract, so they leave no file, but
// anybody can list them. Calls block.
namespace skua {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
inline constexpr Deadline never = Deadline::max();

// Messages on any stream socket. These fail if the other end has gone or the deadline has passed.
bool send_message(int socket, std::string_view message, Deadline deadline);
std::optional<std::string> receive_message(int socket, Deadline deadline);

// An open file, on a local socket. Receiving gives nothing if the other end has gone.
void send_descriptor(const Descriptor& socket, int file);
std::optional<Descriptor> receive_descriptor(const Descriptor& socket);

// Nothing if no process of this user listens there.
std::optional<Descriptor> dial(const std::string& name);

class Listener {
 public:
  // Nothing if the name is taken.
  static std::optional<Listener> open(const std::string& name);

  // The next caller of this user. Nothing once the deadline has passed or the listener is shut.
  std::optional<Descriptor> answer(Deadline deadline) const;
  // Any thread may call this.
  void shut() const;
  int descriptor() const { return socket_.get(); }

 private:
  explicit Listener(Descriptor socket) : socket_(std::move(socket)) {}

  Descriptor socket_;
};

}  // namespace skua
