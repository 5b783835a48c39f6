#include "mpi/dynamic/line.hpp"

#include <thread>

#include "mpi/base/error.hpp"
#include "pmix/client/services.hpp"

namespace skua::dynamic {
namespace {

class SocketLine final : public Line {
 public:
  SocketLine(Descriptor socket, bool sends_first) : Line(sends_first), socket_(std::move(socket)) {}

  bool send(const std::string& message, Deadline deadline) override {
    return send_message(socket_.get(), message, deadline);
  }
  std::optional<std::string> receive(Deadline deadline) override {
    return receive_message(socket_.get(), deadline);
  }

 private:
  Descriptor socket_;
};

// Each message is a name of its own, until its sender hangs up.
class LauncherLine final : public Line {
 public:
  LauncherLine(const std::string& token, bool is_caller)
      : Line(is_caller),
        own_(concat("skua-line-", token, is_caller ? "-a" : "-b")),
        other_(concat("skua-line-", token, is_caller ? "-b" : "-a")) {}
  ~LauncherLine() override {
    while (sent_ > 0) pmix::unpublish(concat(own_, --sent_));
  }

  bool send(const std::string& message, Deadline) override {
    return pmix::publish(concat(own_, sent_++), message);
  }

  std::optional<std::string> receive(Deadline deadline) override {
    for (;; std::this_thread::sleep_for(time_between_lookups)) {
      std::optional<std::string> message = pmix::look_up(concat(other_, received_));
      if (message) {
        ++received_;
        return message;
      }
      const bool has_hung_up = received_ > 0 && !pmix::look_up(concat(other_, 0));
      if (has_hung_up || Clock::now() >= deadline) return std::nullopt;
    }
  }

 private:
  std::string own_;
  std::string other_;
  int sent_ = 0;
  int received_ = 0;
};

}  // namespace

std::string Line::trade(const std::string& ours) {
  std::optional<std::string> theirs;
  if (!sends_first_ || send(ours, never)) theirs = receive(never);
  if (theirs && (sends_first_ || send(ours, never))) return *theirs;
  fail(ErrorClass::other, "the other side has gone before the connection was made");
}

std::unique_ptr<Line> line_over_socket(Descriptor socket, bool sends_first) {
  return std::make_unique<SocketLine>(std::move(socket), sends_first);
}

std::unique_ptr<Line> line_through_launcher(const std::string& token, bool is_caller) {
  return std::make_unique<LauncherLine>(token, is_caller);
}

}  // namespace skua::dynamic
