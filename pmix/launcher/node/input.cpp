#include "pmix/launcher/node/input.hpp"

#include <poll.h>

#include <future>
#include <thread>

#include "mpi/base/process.hpp"

namespace skua::launcher {
namespace {

// Empty at the end.
std::string read_block() {
  std::string block(256 * KiB, '\0');
  for (;;) {
    const ssize_t count = read(STDIN_FILENO, block.data(), block.size());
    if (count >= 0 || errno != EAGAIN) return block.substr(0, std::max<ssize_t>(count, 0));
    pollfd readable{STDIN_FILENO, POLLIN};
    poll(&readable, 1, -1);
  }
}

}  // namespace

// On a thread, because the file is shared with the shell and so must stay blocking.
void forward_input(EventLoop& loop, Tree& tree, int node) {
  const BlockedSignals blocked;
  std::thread([&loop, &tree, node] {
    for (bool is_wanted = true; is_wanted;) {
      const auto taken = std::make_shared<std::promise<bool>>();
      std::future<bool> verdict = taken->get_future();
      loop.post([&tree, node, taken, input = Input{read_block()}] {
        tree.ask(node, input, [taken](const Answer& answer) { taken->set_value(answer.status == 0); });
      });
      is_wanted = verdict.get();
    }
  }).detach();
}

InputFeed::InputFeed(EventLoop& loop, Tree& tree) : loop_(loop), tree_(tree) {
  tree.on<Input>([this](const Input& input, Sender from) {
    asker_ = from;
    if (outlet_ && !input.data.empty()) return outlet_->write(input.data);
    outlet_.reset();
    tree_.answer(from, {EPIPE});
  });
}

Descriptor InputFeed::open() {
  Pipe pipe = open_pipe();
  outlet_.emplace(loop_, std::move(pipe.writer), [this] { tree_.answer(asker_, {outlet_->error()}); });
  return std::move(pipe.reader);
}

}  // namespace skua::launcher
