// Under MPI_THREAD_MULTIPLE, each thread talks to the thread with its number on the pair's other rank.
// Two threads a rank need four cores a pair, and a binding that leaves each rank two.

#include <mpi.h>

#include <cmath>
#include <thread>
#include <vector>

#include "cases.hpp"
#include "pair.hpp"

namespace bench {
namespace {

// What one thread works with. Its number is its tag.
struct Strand {
  Pair pair;
  int tag;
  MPI_Comm comm;
};

// One round trip.
class PingPong {
 public:
  PingPong(Trial& trial, const Strand& strand)
      : trial_(trial),
        strand_(strand),
        out_(trial.source(strand.pair.sent(2 * strand.tag))),
        in_(trial.target(strand.pair.received(2 * strand.tag))) {}

  int operations() const { return 2; }
  void operator()() const {
    const auto& [pair, tag, comm] = strand_;
    if (pair.leads()) MPI_Send(trial_.outgoing(out_), trial_.bytes(), MPI_BYTE, pair.partner, tag, comm);
    MPI_Recv(in_.data(), trial_.bytes(), MPI_BYTE, pair.partner, tag, comm, MPI_STATUS_IGNORE);
    if (!pair.leads()) MPI_Send(trial_.outgoing(out_), trial_.bytes(), MPI_BYTE, pair.partner, tag, comm);
  }

 private:
  const Trial& trial_;
  Strand strand_;
  Buffer& out_;
  Buffer& in_;
};

// One window of messages, and an empty answer.
class Stream {
 public:
  Stream(Trial& trial, const Strand& strand)
      : trial_(trial),
        strand_(strand),
        buffers_(one_way_buffers(trial, strand.pair, stream_window(trial))),
        requests_(buffers_.size()) {}

  int operations() const { return static_cast<int>(buffers_.size()); }
  void operator()() {
    const auto& [pair, tag, comm] = strand_;
    for (int i = 0; i < operations(); ++i) {
      if (pair.leads()) {
        MPI_Isend(trial_.outgoing(*buffers_[i]), trial_.bytes(), MPI_BYTE, pair.partner, tag, comm,
                  &requests_[i]);
      } else {
        MPI_Irecv(buffers_[i]->data(), trial_.bytes(), MPI_BYTE, pair.partner, tag, comm, &requests_[i]);
      }
    }
    MPI_Waitall(operations(), requests_.data(), MPI_STATUSES_IGNORE);
    if (pair.leads()) {
      MPI_Recv(nullptr, 0, MPI_BYTE, pair.partner, tag, comm, MPI_STATUS_IGNORE);
    } else {
      MPI_Send(nullptr, 0, MPI_BYTE, pair.partner, tag, comm);
    }
  }

 private:
  const Trial& trial_;
  Strand strand_;
  std::vector<Buffer*> buffers_;
  std::vector<MPI_Request> requests_;
};

enum class Communicators { shared, own };

template <class Work, int threads, Communicators communicators = Communicators::shared>
double in_threads(Trial& trial) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level != MPI_THREAD_MULTIPLE) return NAN;

  std::vector<MPI_Comm> comms(communicators == Communicators::own ? threads : 1);
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<Work> work;
  work.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    work.emplace_back(trial, Strand{Pair(trial), thread, comms[thread % comms.size()]});
  }
  const double time = trial.time_batches(threads * work[0].operations(), [&](long iterations) {
    const auto repeat = [&](int thread) {
      for (long i = 0; i < iterations; ++i) work[thread]();
    };
    std::vector<std::jthread> others(threads - 1);
    for (int thread = 1; thread < threads; ++thread) others[thread - 1] = std::jthread(repeat, thread);
    repeat(0);
  });
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
  return time;
}

constexpr Case cases[] = {
    {"threads-pingpong-1", in_threads<PingPong, 1>, Sized::bytes,
     "one thread, per message; this family runs only if no other is chosen"},
    {"threads-pingpong-2", in_threads<PingPong, 2>, Sized::bytes,
     "two threads on one communicator, per message"},
    {"threads-pingpong-2-own", in_threads<PingPong, 2, Communicators::own>, Sized::bytes,
     "two threads with a communicator each, per message"},
    {"threads-stream-1", in_threads<Stream, 1>, Sized::bytes, "windows from one thread, per message"},
    {"threads-stream-2", in_threads<Stream, 2>, Sized::bytes, "from two threads on one communicator"},
    {"threads-stream-2-own", in_threads<Stream, 2, Communicators::own>, Sized::bytes,
     "from two threads with a communicator each"},
};

}  // namespace

const Cases thread_cases = cases;

}  // namespace bench
