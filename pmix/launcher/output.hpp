#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>
#include <thread>

#include "mpi/base/descriptor.hpp"
#include "pmix/launcher/event_loop.hpp"
#include "pmix/launcher/request.hpp"

namespace skua::launcher {

// Writes all of `text`, waiting as long as it takes. False, with errno set, if it cannot.
bool write_all(int descriptor, std::string_view text);

// Copies the ranks' output to mpirun's in whole lines. It has a thread of its own and writes blocking, so
// a slow reader holds back the ranks, but never the handling of their failures.
class OutputForwarder {
 public:
  // `on_error` gets the errno of a failed write, on the forwarder's thread. Later output to that file is
  // dropped.
  OutputForwarder(OutputStyle style, std::function<void(int error)> on_error);
  ~OutputForwarder();

  // The file that a rank is to have as its STDOUT_FILENO or STDERR_FILENO.
  Descriptor open_stream(int job, int rank, int standard_file);

  // Forwards what the ranks have written so far, then calls `done` on the forwarder's thread.
  void drain(Task done);

 private:
  class Stream;
  struct Destination {
    int descriptor;
    // The number of the stream whose line has been written in part, or 0.
    std::size_t unfinished = 0;
    bool failed = false;
  };

  OutputStyle style_;
  std::function<void(int)> on_error_;
  Destination output_{STDOUT_FILENO};
  Destination errors_{STDERR_FILENO};
  EventLoop loop_;
  std::size_t streams_opened_ = 0;
  // By number. Only the forwarder's thread touches them.
  std::map<std::size_t, std::unique_ptr<Stream>> streams_;
  std::thread thread_;
};

}  // namespace skua::launcher
