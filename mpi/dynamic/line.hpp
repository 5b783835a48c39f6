#pragma once

#include <memory>

#include "mpi/base/socket.hpp"

namespace skua::dynamic {

// Carries messages between the leaders of two groups. Calls block, and fail once the deadline has passed or
// the other end has gone.
class Line {
 public:
  virtual ~Line() = default;

  virtual bool send(const std::string& message, Deadline deadline) = 0;
  virtual std::optional<std::string> receive(Deadline deadline) = 0;

  // Throws if the other end has gone.
  std::string trade(const std::string& ours);

 protected:
  // One of the two ends, or both if messages are short, must send first.
  explicit Line(bool sends_first) : sends_first_(sends_first) {}

 private:
  bool sends_first_;
};

std::unique_ptr<Line> line_over_socket(Descriptor socket, bool sends_first);

// A line between two hosts, through the names that their launcher keeps. Both ends know the secret `token`.
std::unique_ptr<Line> line_through_launcher(const std::string& token, bool is_caller);

// How often the launcher is asked for a name that is awaited.
inline constexpr std::chrono::milliseconds time_between_lookups(10);

}  // namespace skua::dynamic
