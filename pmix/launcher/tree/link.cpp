#include "pmix/launcher/tree/link.hpp"

#include <fcntl.h>

#include <array>
#include <cstring>

#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "mpi/base/parsing.hpp"
#include "pmix/launcher/system/processes.hpp"

namespace skua::launcher {
namespace {

// Silence is counted in beats and not by the clock, so a node that was suspended itself accuses no other.
constexpr int beats_in_timeout = 10;
constexpr std::size_t longest_greeting = 4 * KiB;

}  // namespace

std::string greeting(std::string_view details) {
  return concat(greeting_mark, skua_version(), ' ', details, '\n');
}

std::optional<std::vector<std::string>> take_greeting(std::string& text) {
  const std::size_t start = text.find(greeting_mark);
  const std::size_t end = start == std::string::npos ? start : text.find('\n', start + 1);
  if (end == std::string::npos) {
    if (text.size() > longest_greeting) text.erase(0, text.size() - longest_greeting);
    return std::nullopt;
  }
  const std::vector<std::string> words = split(std::string_view(text).substr(start, end - start), " ");
  text.erase(0, end + 1);
  const std::string version = words.size() > 1 ? words[1] : "unknown";
  if (version != skua_version())
    fail(ErrorClass::other, "Skua's version is ", version, " there and ", skua_version(), " here");
  return std::vector(words.begin() + 2, words.end());
}

Outlet::Outlet(EventLoop& loop, Descriptor file, Task on_empty)
    : file_(std::move(file)),
      on_empty_(std::move(on_empty)),
      writable_(loop, Event::Writable{file_.get()}, [this] { flush(); }) {
  set_nonblocking(file_);
}

// Waiting for the loop's next turn gathers small messages into one write.
void Outlet::write(std::string_view bytes) {
  if (file_.get() < 0) return;
  queued_ += bytes;
  writable_.start();
}

void Outlet::close() {
  writable_.stop();
  file_ = Descriptor();
  queued_ = {};
}

void Outlet::flush() {
  const ssize_t count = ::write(file_.get(), queued_.data() + written_, queued_.size() - written_);
  if (count >= 0) {
    written_ += count;
  } else if (errno != EAGAIN && errno != EINTR) {
    if (error_ == 0) error_ = errno;
    written_ = queued_.size();
  }
  if (written_ > queued_.size() / 2) queued_.erase(0, std::exchange(written_, 0));
  if (!queued_.empty()) return writable_.start();
  if (on_empty_) on_empty_();
}

Link::Files Link::both_ways(Descriptor socket) {
  Descriptor twin(fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
  if (twin.get() < 0) fail_system("cannot open another file");
  return {std::move(socket), std::move(twin)};
}

Link::Link(EventLoop& loop, Files files, int timeout_seconds, bool awaits_greeting, Listener listener)
    : listener_(std::move(listener)),
      input_(std::move(files.input)),
      outlet_(loop, std::move(files.output)),
      awaits_greeting_(awaits_greeting),
      beat_time_(Milliseconds(std::chrono::seconds(timeout_seconds)) / beats_in_timeout),
      readable_(loop, Event::Readable{input_.get()}, [this] { read_some(); }),
      beat_(loop, [this] { beat(); }) {
  set_nonblocking(input_);
  beat_.start(beat_time_);
}

void Link::close() {
  readable_.stop();
  beat_.stop();
  outlet_.close();
  input_ = Descriptor();
}

void Link::end(End end, const std::string& cause) {
  close();
  listener_.ended(end, cause);
}

void Link::read_some() {
  std::array<char, 64 * KiB> block;
  const ssize_t count = read(input_.get(), block.data(), block.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count <= 0) {
    const int error = count < 0 ? errno : outlet_.error();
    return end(End::closed, error == 0 || error == EPIPE || error == ECONNRESET ? "" : std::strerror(error));
  }
  unread_.append(block.data(), count);
  const std::optional<Failure> failure = attempt([&] {
    if (awaits_greeting_ && !take_greeting(unread_)) return;
    awaits_greeting_ = false;
    silent_beats_ = 0;
    for (Envelope& envelope : take_envelopes()) {
      if (is_open()) listener_.received(std::move(envelope));
    }
  });
  if (failure && is_open()) end(End::broken, failure->message);
}

std::vector<Envelope> Link::take_envelopes() {
  std::vector<Envelope> envelopes;
  std::string_view rest = unread_;
  while (rest.size() >= frame_header_bytes) {
    const std::size_t length = frame_length(rest);
    if (rest.size() < frame_header_bytes + length) break;
    if (length > 0) envelopes.push_back(decode(rest.substr(frame_header_bytes, length)));
    rest.remove_prefix(frame_header_bytes + length);
  }
  unread_.erase(0, unread_.size() - rest.size());
  return envelopes;
}

void Link::beat() {
  if (++silent_beats_ > beats_in_timeout) return end(End::silent, "");
  send(std::string(frame_header_bytes, '\0'));
  beat_.start(beat_time_);
}

}  // namespace skua::launcher
