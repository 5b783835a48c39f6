#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <thread>

#include "mpi/base/descriptor.hpp"
#include "pmix/launcher/system/event_loop.hpp"
#include "pmix/launcher/tree/messages.hpp"

namespace skua::launcher {

// Writes all of `text`, waiting as long as it takes. False, with errno set, if it cannot.
bool write_all(int descriptor, std::string_view text);

// Prints "mpirun: <message>".
void report(std::string_view message);

// Nothing unless standard output is a terminal.
std::optional<Terminal> own_terminal();

// Reads the output of this host's ranks and hands it on in whole lines. It has a thread of its own, on which
// the sink may block. So a slow reader holds back the ranks, but never the handling of their failures.
class OutputCollector {
 public:
  // With a terminal the ranks get one too, so that they buffer and colour as they would alone.
  OutputCollector(std::optional<Terminal> terminal, std::function<void(Output)> sink);
  ~OutputCollector();

  // The file that a rank is to have as its STDOUT_FILENO or STDERR_FILENO.
  Descriptor open_stream(int job, int rank, int standard_file);

  // Runs `task` on the collector's thread, after those posted before.
  void post(Task task) { loop_.post(std::move(task)); }
  // The same, once what the ranks have written so far has been handed on.
  void drain(Task done);

 private:
  class Stream;

  std::optional<Terminal> terminal_;
  std::function<void(Output)> sink_;
  EventLoop loop_;
  std::size_t streams_opened_ = 0;
  // By number. Only the collector's thread touches them.
  std::map<std::size_t, std::unique_ptr<Stream>> streams_;
  std::thread thread_;
};

// Writes the output of all hosts to mpirun's, blocking.
class Printer {
 public:
  // `on_error` gets the errno of a failed write. Later output to that file is dropped.
  Printer(OutputStyle style, std::function<void(int error)> on_error)
      : style_(style), on_error_(std::move(on_error)) {}

  void print(const Output& output);

 private:
  struct Destination {
    int descriptor;
    // Whose line has been written in part.
    std::optional<OutputSource> unfinished;
    bool failed = false;
  };

  std::string tagged(const Output& output, const Destination& destination) const;

  OutputStyle style_;
  std::function<void(int)> on_error_;
  Destination output_{STDOUT_FILENO};
  Destination errors_{STDERR_FILENO};
};

}  // namespace skua::launcher
