#pragma once

#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "mpi/base/descriptor.hpp"
#include "pmix/launcher/system/event_loop.hpp"
#include "pmix/launcher/tree/messages.hpp"

namespace skua::launcher {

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

}  // namespace skua::launcher
