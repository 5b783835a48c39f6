#include "pmix/launcher/system/output.hpp"

#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "mpi/base/text.hpp"

namespace skua::launcher {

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

void report(std::string_view message) {
  write_all(STDERR_FILENO, concat(program_invocation_short_name, ": ", message, '\n'));
}

}  // namespace skua::launcher
