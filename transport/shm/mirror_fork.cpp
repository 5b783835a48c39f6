#include "transport/shm/mirror_fork.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>

#include "mpi/base/error.hpp"
#include "transport/shm/mirror.hpp"
#include "transport/shm/private_copy.hpp"

namespace skua::transport::shm {
namespace {

// The mirror that this thread has locked for its fork.
thread_local Mirror* held = nullptr;
// Whether any of its pages are still shared, and then a pipe that the child closes when it has its copies.
bool child_must_copy = false;
std::array<int, 2> child_is_done{-1, -1};

// First, so that in the child no later handler sees pages that are still shared.
[[maybe_unused]] const int registered =
    pthread_atfork(ForkHandlers::before, ForkHandlers::in_parent, ForkHandlers::in_child);

}  // namespace

constinit std::atomic<Mirror*> ForkHandlers::mirror = nullptr;

void ForkHandlers::before() {
  held = mirror;
  if (held == nullptr) return;
  held->mutex_.lock();
  child_must_copy = false;
  try {
    if (!held->ranges_.empty() && !may_have_pinned_pages()) held->withdraw_idle_pages();
    for (const auto& [start, end] : held->ranges_)
      held->for_each_area({start, end}, [](const Area& area) { child_must_copy |= area.is_shared; });
  } catch (const Error&) {
    child_must_copy = true;
  }
  if (!child_must_copy || pipe2(child_is_done.data(), O_CLOEXEC) != 0) child_is_done = {-1, -1};
}

void ForkHandlers::in_parent() {
  if (held == nullptr) return;
  if (child_is_done[0] >= 0) {
    const int forks_error = errno;
    close(child_is_done[1]);
    char nothing = 0;
    TEMP_FAILURE_RETRY(read(child_is_done[0], &nothing, 1));
    close(child_is_done[0]);
    errno = forks_error;
  }
  held->mutex_.unlock();
}

void ForkHandlers::in_child() try {
  if (held == nullptr) return;
  mirror = nullptr;
  const Descriptor closed_on_return(held->file().descriptor);
  if (!child_must_copy) return;
  if (child_is_done[0] < 0) end_child_without_copy();
  close(child_is_done[0]);
  held->space_ = AddressSpace();
  for (const auto& [start, end] : held->ranges_) {
    held->for_each_area({start, end}, [](const Area& area) {
      if (!area.is_shared) return;
      put_in_place(read_privately(held->file().part(area.start, area.bytes())), area.data(), area.bytes());
      mprotect(area.data(), area.bytes(), area.protection);
    });
  }
  close(child_is_done[1]);
} catch (const Error&) {
  end_child_without_copy();
}

}  // namespace skua::transport::shm
