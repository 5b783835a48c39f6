#include "pmix/launcher/node/collector.hpp"

#include <fcntl.h>
#include <pty.h>

#include <array>

#include "mpi/base/process.hpp"
#include "mpi/base/units.hpp"
#include "pmix/launcher/system/processes.hpp"

namespace skua::launcher {
namespace {

// A line that has not ended by then is taken for a prompt or a progress bar, and shown.
constexpr Milliseconds longest_pause(250);
constexpr std::size_t longest_whole_line = 4 * MiB;

Pipe open_channel(const std::optional<Terminal>& terminal) {
  if (!terminal) return open_pipe();
  std::array<int, 2> ends{};
  termios raw{};
  cfmakeraw(&raw);
  raw.c_cflag |= B38400;
  const winsize size{static_cast<unsigned short>(terminal->rows),
                     static_cast<unsigned short>(terminal->columns)};
  if (openpty(&ends[0], &ends[1], nullptr, &raw, &size) != 0) return open_pipe();
  for (const int end : ends) fcntl(end, F_SETFD, FD_CLOEXEC);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

std::optional<Terminal> own_terminal() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return Terminal{size.ws_row, size.ws_col};
}

// One rank's standard output or standard error.
class OutputCollector::Stream {
 public:
  Stream(OutputCollector& collector, std::size_t number, Descriptor file, OutputSource source)
      : collector_(collector),
        number_(number),
        file_(std::move(file)),
        source_(source),
        pause_(collector.loop_, [this] { end_pause(); }),
        readable_(collector.loop_, Event::Readable{file_.get()}, [this] { read_some(); }) {}

  void drain() {
    // More than a pipe holds can only come from a process that escaped the job.
    for (int reads = 0; reads < 32 && read_some() > 0; ++reads) {
    }
    forward(held_.size());
  }

 private:
  ssize_t read_some() {
    std::array<char, 64 * KiB> block;
    const ssize_t count = read(file_.get(), block.data(), block.size());
    if (count > 0) {
      accept({block.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || errno != EAGAIN) {
      readable_.stop();
      forward(held_.size());
      collector_.loop_.post([&streams = collector_.streams_, number = number_] { streams.erase(number); });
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
    collector_.sink_({source_, held_.substr(0, count)});
    held_.erase(0, count);
  }

  OutputCollector& collector_;
  std::size_t number_;
  Descriptor file_;
  OutputSource source_;
  std::string held_;
  Event pause_;
  Event readable_;
};

OutputCollector::OutputCollector(std::optional<Terminal> terminal, std::function<void(Output)> sink)
    : terminal_(terminal), sink_(std::move(sink)) {
  const BlockedSignals blocked;
  thread_ = std::thread([this] { loop_.run(); });
}

OutputCollector::~OutputCollector() {
  loop_.post([this] { loop_.stop(); });
  thread_.join();
}

Descriptor OutputCollector::open_stream(int job, int rank, int standard_file) {
  Pipe channel = open_channel(standard_file == STDOUT_FILENO ? terminal_ : std::nullopt);
  set_nonblocking(channel.reader);
  loop_.post([this, number = ++streams_opened_, source = OutputSource{job, rank, standard_file},
              reader = std::make_shared<Descriptor>(std::move(channel.reader))] {
    streams_[number] = std::make_unique<Stream>(*this, number, std::move(*reader), source);
  });
  return std::move(channel.writer);
}

void OutputCollector::drain(Task done) {
  loop_.post([this, done = std::move(done)] {
    for (const auto& [number, stream] : streams_) stream->drain();
    done();
  });
}

}  // namespace skua::launcher
