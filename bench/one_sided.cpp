// Each even rank works on the window of the rank after it, which only waits, and all pairs work at once.

#include <mpi.h>

#include <cmath>
#include <optional>

#include "cases.hpp"
#include "pair.hpp"

namespace bench {
namespace {

enum class Operation { put, get, accumulate, fetch_and_op };
enum class Sync { flush, stream, lock, fence, post_start };
enum class Kind { allocated, created };

// A window with a Buffer's checks. A created one lies in the kind of memory that the options name.
class Window {
 public:
  Window(Trial& trial, Kind kind, const Values& values, int blocks) {
    const std::size_t bytes = static_cast<std::size_t>(blocks) * trial.bytes();
    if (kind == Kind::allocated) {
      memory = &allocation_.emplace(window_memory_, bytes, values);
      memory->fill(1);
    } else {
      memory = &trial.source(values, blocks);
      MPI_Win_create(memory->data(), static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &handle);
    }
  }
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window() { MPI_Win_free(&handle); }

  static inline MPI_Win handle = MPI_WIN_NULL;
  Buffer* memory;

 private:
  static void* allocate(std::size_t bytes) {
    void* base = nullptr;
    MPI_Win_allocate(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                     static_cast<void*>(&base), &handle);
    return base;
  }

  Memory window_memory_{allocate, [](void*) {}, malloc_memory.copy, malloc_memory.set};
  std::optional<Buffer> allocation_;
};

MPI_Group group_of(int rank) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &rank, &group);
  MPI_Group_free(&world);
  return group;
}

void operate(Operation operation, std::byte* local, int bytes, int rank, MPI_Aint offset) {
  static double fetched = 0;
  const MPI_Win win = Window::handle;
  const int doubles = bytes / static_cast<int>(sizeof(double));
  switch (operation) {
    case Operation::put: MPI_Put(local, bytes, MPI_BYTE, rank, offset, bytes, MPI_BYTE, win); break;
    case Operation::get: MPI_Get(local, bytes, MPI_BYTE, rank, offset, bytes, MPI_BYTE, win); break;
    case Operation::accumulate:
      MPI_Accumulate(local, doubles, MPI_DOUBLE, rank, offset, doubles, MPI_DOUBLE, MPI_SUM, win);
      break;
    case Operation::fetch_and_op:
      MPI_Fetch_and_op(local, &fetched, MPI_DOUBLE, rank, offset, MPI_SUM, win);
      break;
  }
}

double measure(Trial& trial, Operation operation, Sync sync, Kind kind) {
  if (trial.size() % 2 != 0) return NAN;
  const int partner = trial.rank() ^ 1;
  const bool leads = trial.rank() % 2 == 0;
  const int bytes = trial.bytes();
  const int blocks = sync == Sync::stream ? stream_window(trial) : 1;
  const Values values = values_of(trial.rank() / 2);
  Buffer& local = trial.source(values, blocks);
  const Window window(trial, kind, values, blocks);
  const MPI_Win win = Window::handle;
  MPI_Group other = group_of(partner);
  const bool stays_locked = sync == Sync::flush || sync == Sync::stream;

  const auto iteration = [&] {
    if (sync == Sync::post_start) (leads ? MPI_Win_start : MPI_Win_post)(other, 0, win);
    if (leads) {
      if (sync == Sync::lock) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, partner, 0, win);
      auto* data = static_cast<std::byte*>(trial.outgoing(local));
      for (MPI_Aint block = 0; block < blocks; ++block) {
        operate(operation, data + block * bytes, bytes, partner, block * bytes);
      }
      if (sync == Sync::lock) MPI_Win_unlock(partner, win);
      if (stays_locked) MPI_Win_flush(partner, win);
    }
    if (sync == Sync::post_start) (leads ? MPI_Win_complete : MPI_Win_wait)(win);
    if (sync == Sync::fence) MPI_Win_fence(0, win);
  };

  if (stays_locked) MPI_Win_lock_all(0, win);
  if (sync == Sync::fence) MPI_Win_fence(0, win);
  const double time = trial.time(blocks, iteration);

  // A passive target cannot tell when an operation is over, so the check has barriers of its own.
  const bool gets = operation == Operation::get;
  MPI_Barrier(MPI_COMM_WORLD);
  (gets ? *window.memory : local).fill(3);
  (gets ? local : *window.memory).clear();
  MPI_Barrier(MPI_COMM_WORLD);
  iteration();
  if (stays_locked) MPI_Win_unlock_all(win);
  MPI_Barrier(MPI_COMM_WORLD);
  if (leads == gets) (gets ? local : *window.memory).verify(3);
  MPI_Group_free(&other);
  return time;
}

template <Operation operation, Sync sync, Kind kind = Kind::allocated>
double run(Trial& trial) {
  return measure(trial, operation, sync, kind);
}

using enum Operation;
using enum Sync;
using enum Kind;

constexpr Case cases[] = {
    {"put", run<put, flush>, Sized::bytes, "MPI_Put and MPI_Win_flush on an allocated window"},
    {"get", run<get, flush>, Sized::bytes, "MPI_Get and MPI_Win_flush"},
    {"accumulate", run<accumulate, flush>, Sized::doubles, "MPI_Accumulate of a sum and MPI_Win_flush"},
    {"fetch-and-op", run<fetch_and_op, flush>, Sized::no, "MPI_Fetch_and_op and MPI_Win_flush"},
    {"put-stream", run<put, stream>, Sized::bytes, "up to 64 puts and a flush, per put"},
    {"get-stream", run<get, stream>, Sized::bytes, "up to 64 gets and a flush, per get"},
    {"put-lock", run<put, lock>, Sized::bytes, "MPI_Put under an exclusive lock"},
    {"put-fence", run<put, fence>, Sized::bytes, "MPI_Put and MPI_Win_fence"},
    {"put-pscw", run<put, post_start>, Sized::bytes, "MPI_Put with post, start, complete and wait"},
    {"created-put", run<put, flush, created>, Sized::bytes, "put, on a window from MPI_Win_create"},
    {"created-get", run<get, flush, created>, Sized::bytes, "get, likewise"},
    {"created-accumulate", run<accumulate, flush, created>, Sized::doubles, "accumulate, likewise"},
    {"created-fetch-and-op", run<fetch_and_op, flush, created>, Sized::no, "fetch-and-op, likewise"},
    {"created-put-stream", run<put, stream, created>, Sized::bytes, "put-stream, likewise"},
    {"created-get-stream", run<get, stream, created>, Sized::bytes, "get-stream, likewise"},
    {"created-put-lock", run<put, lock, created>, Sized::bytes, "put-lock, likewise"},
    {"created-put-fence", run<put, fence, created>, Sized::bytes, "put-fence, likewise"},
    {"created-put-pscw", run<put, post_start, created>, Sized::bytes, "put-pscw, likewise"},
};

}  // namespace

const Cases one_sided_cases = cases;

}  // namespace bench
