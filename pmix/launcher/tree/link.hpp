#pragma once

#include "mpi/base/descriptor.hpp"
#include "pmix/launcher/system/event_loop.hpp"
#include "pmix/launcher/tree/messages.hpp"

namespace skua::launcher {

// The start of a daemon's first line. A login shell may have printed anything before it.
inline constexpr std::string_view greeting_mark = "\nskua-daemon ";

// That line: the mark, the version and any `details`.
std::string greeting(std::string_view details = "");

// Takes all up to the end of the next greeting out of `text`, and gives its details. Throws if it is that of
// another version.
std::optional<std::vector<std::string>> take_greeting(std::string& text);

// Writes to a file without ever blocking.
class Outlet {
 public:
  // `on_empty` is called whenever all has been written, or dropped after an error.
  Outlet(EventLoop& loop, Descriptor file, Task on_empty = nullptr);

  void write(std::string_view bytes);
  void close();
  // The errno of a write that has failed, or 0.
  int error() const { return error_; }

 private:
  void flush();

  Descriptor file_;
  Task on_empty_;
  std::string queued_;
  std::size_t written_ = 0;
  int error_ = 0;
  Event writable_;
};

// The connection between a node and its parent, which both ends watch for silence.
class Link {
 public:
  struct Files {
    Descriptor input;
    Descriptor output;
  };
  enum class End { closed, silent, broken };
  struct Listener {
    std::function<void(Envelope)> received;
    // Called at most once, and never after close(). `cause` may be empty.
    std::function<void(End end, const std::string& cause)> ended;
  };

  // Files for a socket.
  static Files both_ways(Descriptor socket);

  Link(EventLoop& loop, Files files, int timeout_seconds, bool awaits_greeting, Listener listener);

  void send(std::string_view bytes) { outlet_.write(bytes); }
  void close();
  bool is_open() const { return input_.get() >= 0; }
  bool awaits_greeting() const { return awaits_greeting_; }

 private:
  void read_some();
  std::vector<Envelope> take_envelopes();
  void beat();
  void end(End end, const std::string& cause);

  Listener listener_;
  Descriptor input_;
  Outlet outlet_;
  std::string unread_;
  bool awaits_greeting_;
  Milliseconds beat_time_;
  int silent_beats_ = 0;
  Event readable_;
  Event beat_;
};

}  // namespace skua::launcher
