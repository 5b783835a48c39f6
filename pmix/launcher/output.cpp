#include "pmix/launcher/output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>

#include <array>

#include "mpi/base/error.hpp"
#include "mpi/base/process.hpp"
#include "mpi/base/units.hpp"

namespace skua::launcher {
namespace {

// A line that has not ended by then is taken for a prompt or a progress bar, and shown.
constexpr Milliseconds longest_pause(250);
constexpr std::size_t longest_whole_line = 4 * MiB;

struct Channel {
  Descriptor reader;
  Descriptor writer;
};

// Where mpirun writes to a terminal the ranks do too, so that they buffer and colour as they would alone.
Channel open_channel(bool terminal) {
  std::array<int, 2> ends{};
  termios raw{};
  cfmakeraw(&raw);
  raw.c_cflag |= B38400;
  winsize size{};
  terminal = terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 &&
             openpty(&ends[0], &ends[1], nullptr, &raw, &size) == 0;
  if (!terminal && pipe(ends.data()) != 0) fail_system("cannot open a pipe for a rank's output");
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string tag_for(OutputTags tags, int job, int rank, int standard_file) {
  if (tags == OutputTags::none) return "";
  if (tags == OutputTags::hydra) return concat('[', rank, "] ");
  return concat('[', job, ',', rank, standard_file == STDOUT_FILENO ? "]<stdout>:" : "]<stderr>:");
}

}  // namespace

bool write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

// One rank's standard output or standard error.
class OutputForwarder::Stream {
 public:
  Stream(OutputForwarder& forwarder, std::size_t number, Descriptor source, Destination& destination,
         std::string tag)
      : forwarder_(forwarder),
        number_(number),
        source_(std::move(source)),
        destination_(destination),
        tag_(std::move(tag)),
        pause_(forwarder.loop_, [this] { end_pause(); }),
        readable_(forwarder.loop_, Event::Readable{source_.get()}, [this] { read_some(); }) {}

  void drain() {
    // More than a pipe holds can only come from a process that escaped the job.
    for (int reads = 0; reads < 32 && read_some() > 0; ++reads) {
    }
    forward(held_.size());
  }

 private:
  ssize_t read_some() {
    std::array<char, 64 * KiB> block;
    const ssize_t count = read(source_.get(), block.data(), block.size());
    if (count > 0) {
      accept({block.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || errno != EAGAIN) {
      readable_.stop();
      forward(held_.size());
      forwarder_.loop_.post([&streams = forwarder_.streams_, number = number_] { streams.erase(number); });
    }
    return count;
  }

  void accept(std::string_view text) {
    held_ += text;
    if (const std::size_t last_end = text.rfind('\n'); last_end != std::string_view::npos) {
      forward(held_.size() - text.size() + last_end + 1);
    }
    if (held_.size() > longest_whole_line) forward(held_.size());
    if (!held_.empty() && !pause_.is_started()) pause_.start(longest_pause);
  }

  // The pause may have been spent on a slow reader, with the rest of the line waiting in the pipe.
  void end_pause() {
    if (read_some() <= 0) forward(held_.size());
  }

  void forward(std::size_t count) {
    pause_.stop();
    if (count == 0) return;
    const std::string_view text = std::string_view(held_).substr(0, count);
    if (!destination_.failed && !write_all(destination_.descriptor, tag_.empty() ? text : tagged(text))) {
      destination_.failed = true;
      forwarder_.on_error_(errno);
    }
    destination_.unfinished = text.ends_with('\n') ? 0 : number_;
    held_.erase(0, count);
  }

  std::string tagged(std::string_view text) const {
    bool at_line_start = destination_.unfinished != number_;
    std::string lines = at_line_start && destination_.unfinished != 0 ? "\n" : "";
    for (const char character : text) {
      if (at_line_start) lines += tag_;
      lines += character;
      at_line_start = character == '\n';
    }
    return lines;
  }

  OutputForwarder& forwarder_;
  std::size_t number_;
  Descriptor source_;
  Destination& destination_;
  std::string tag_;
  std::string held_;
  Event pause_;
  Event readable_;
};

OutputForwarder::OutputForwarder(OutputStyle style, std::function<void(int)> on_error)
    : style_(style), on_error_(std::move(on_error)) {
  const BlockedSignals blocked;
  thread_ = std::thread([this] { loop_.run(); });
}

OutputForwarder::~OutputForwarder() {
  loop_.post([this] { loop_.stop(); });
  thread_.join();
}

Descriptor OutputForwarder::open_stream(int job, int rank, int standard_file) {
  Channel channel = open_channel(standard_file == STDOUT_FILENO);
  Destination& destination = standard_file == STDOUT_FILENO || style_.errors_to_output ? output_ : errors_;
  loop_.post([this, &destination, number = ++streams_opened_,
              reader = std::make_shared<Descriptor>(std::move(channel.reader)),
              tag = tag_for(style_.tags, job, rank, standard_file)] {
    streams_[number] = std::make_unique<Stream>(*this, number, std::move(*reader), destination, tag);
  });
  return std::move(channel.writer);
}

void OutputForwarder::drain(Task done) {
  loop_.post([this, done = std::move(done)] {
    for (const auto& [number, stream] : streams_) stream->drain();
    done();
  });
}

}  // namespace skua::launcher
