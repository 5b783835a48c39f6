#pragma once

#include <unistd.h>

#include <functional>

#include "pmix/launcher/tree/messages.hpp"

namespace skua::launcher {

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
