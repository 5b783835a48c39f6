#include <mpi.h>

#include <vector>

#include "cases.hpp"
#include "pair.hpp"

namespace bench {
namespace {

constexpr int usual_depth = 1000;

void wait_all(std::vector<MPI_Request>& requests) {
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

template <class Send, class Receive>
double time_one_way(Trial& trial, Send send, Receive receive) {
  return trial.time(2, [&, leads = Pair(trial).leads()] {
    if (leads) send();
    receive();
    if (!leads) send();
  });
}

double ping_pong(Trial& trial) {
  const Pair pair(trial);
  return time_ping_pong(trial, trial.source(pair.sent()), trial.target(pair.received()), trial.bytes(),
                        MPI_BYTE);
}

int any_source(const Pair& pair) { return pair.partner == MPI_PROC_NULL ? MPI_PROC_NULL : MPI_ANY_SOURCE; }

template <bool probes>
double wildcard_ping_pong(Trial& trial) {
  const Pair pair(trial);
  Buffer& out = trial.source(pair.sent());
  Buffer& in = trial.target(pair.received());
  const auto send = [&] {
    MPI_Send(trial.outgoing(out), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD);
  };
  return time_one_way(trial, send, [&] {
    MPI_Status status{};
    status.MPI_SOURCE = any_source(pair);
    status.MPI_TAG = MPI_ANY_TAG;
    if (probes) MPI_Probe(status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, &status);
    MPI_Recv(in.data(), trial.bytes(), MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, &status);
  });
}

double nonblocking_ping_pong(Trial& trial) {
  const Pair pair(trial);
  Buffer& out = trial.source(pair.sent());
  Buffer& in = trial.target(pair.received());
  MPI_Request request = MPI_REQUEST_NULL;
  const auto send = [&] {
    MPI_Isend(trial.outgoing(out), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  const auto receive = [&] {
    MPI_Irecv(in.data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  return time_one_way(trial, send, receive);
}

double persistent_ping_pong(Trial& trial) {
  const Pair pair(trial);
  Buffer& out = trial.source(pair.sent());
  Buffer& in = trial.target(pair.received());
  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Request receive = MPI_REQUEST_NULL;
  MPI_Send_init(out.data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &send);
  MPI_Recv_init(in.data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &receive);
  const auto run = [](MPI_Request& request) {
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  const auto refresh_and_send = [&] {
    trial.outgoing(out);
    run(send);
  };
  const double time = time_one_way(trial, refresh_and_send, [&] { run(receive); });
  MPI_Request_free(&send);
  MPI_Request_free(&receive);
  return time;
}

double time_both_ways(Trial& trial, int window) {
  const Pair pair(trial);
  std::vector<Buffer*> out(window);
  std::vector<Buffer*> in(window);
  for (int i = 0; i < window; ++i) {
    out[i] = &trial.source(pair.sent(i));
    in[i] = &trial.target(pair.received(i));
  }
  std::vector<MPI_Request> requests(2L * window);
  return trial.time(window, [&] {
    MPI_Request* request = requests.data();
    for (const Buffer* buffer : in) {
      MPI_Irecv(buffer->data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, request++);
    }
    for (Buffer* buffer : out) {
      MPI_Isend(trial.outgoing(*buffer), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, request++);
    }
    wait_all(requests);
  });
}

double exchange(Trial& trial) { return time_both_ways(trial, 1); }

// What the program does with the buffers counts, since an MPI decides whose cache they are left in.
double halo(Trial& trial) {
  const Pair pair(trial);
  Buffer& out = trial.source(pair.sent());
  Buffer& in = trial.target(pair.received());
  std::vector<MPI_Request> requests(2);
  return trial.time(1, [&] {
    MPI_Irecv(in.data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, requests.data());
    if (trial.is_timing()) out.update();
    MPI_Isend(out.data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &requests[1]);
    wait_all(requests);
    in.consult();
  });
}

double stream_both_ways(Trial& trial) { return time_both_ways(trial, stream_window(trial)); }

double stream(Trial& trial) {
  const Pair pair(trial);
  const int bytes = trial.bytes();
  const int window = stream_window(trial);
  const std::vector<Buffer*> buffers = one_way_buffers(trial, pair, window);
  std::vector<MPI_Request> requests(window);
  if (pair.leads()) {
    return trial.time(window, [&] {
      for (int i = 0; i < window; ++i) {
        MPI_Isend(trial.outgoing(*buffers[i]), bytes, MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD,
                  &requests[i]);
      }
      wait_all(requests);
      pair.await_signal();
    });
  }
  return trial.time(window, [&] {
    for (int i = 0; i < window; ++i) {
      MPI_Irecv(buffers[i]->data(), bytes, MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &requests[i]);
    }
    wait_all(requests);
    pair.signal();
  });
}

// Each message matches the receive that was posted last, the worst case for a list.
template <bool from_any_source>
double posted_queue(Trial& trial) {
  const Pair pair(trial);
  const int bytes = trial.bytes();
  const int depth = usual_depth * trial.factor();
  const std::vector<Buffer*> buffers = one_way_buffers(trial, pair, depth);
  if (pair.leads()) {
    return trial.time(depth, [&] {
      pair.await_signal();
      for (int i = depth - 1; i >= 0; --i) {
        MPI_Send(trial.outgoing(*buffers[i]), bytes, MPI_BYTE, pair.partner, i, MPI_COMM_WORLD);
      }
    });
  }
  const int source = from_any_source ? MPI_ANY_SOURCE : pair.partner;
  std::vector<MPI_Request> requests(depth);
  return trial.time(depth, [&] {
    for (int i = 0; i < depth; ++i) {
      MPI_Irecv(buffers[i]->data(), bytes, MPI_BYTE, source, i, MPI_COMM_WORLD, &requests[i]);
    }
    pair.signal();
    wait_all(requests);
  });
}

// Each receive matches the message that came last.
double unexpected_queue(Trial& trial) {
  const Pair pair(trial);
  const int bytes = trial.bytes();
  const int depth = usual_depth * trial.factor();
  const std::vector<Buffer*> buffers = one_way_buffers(trial, pair, depth);
  if (pair.leads()) {
    std::vector<MPI_Request> requests(depth);
    return trial.time(depth, [&] {
      for (int i = 0; i < depth; ++i) {
        MPI_Isend(trial.outgoing(*buffers[i]), bytes, MPI_BYTE, pair.partner, i, MPI_COMM_WORLD,
                  &requests[i]);
      }
      wait_all(requests);
      pair.await_signal();
    });
  }
  return trial.time(depth, [&] {
    for (int i = depth - 1; i >= 0; --i) {
      MPI_Recv(buffers[i]->data(), bytes, MPI_BYTE, pair.partner, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    pair.signal();
  });
}

constexpr Case cases[] = {
    {"pingpong", ping_pong, Sized::bytes, "MPI_Send and MPI_Recv, one way"},
    {"pingpong-nonblocking", nonblocking_ping_pong, Sized::bytes, "MPI_Isend and MPI_Irecv, one way"},
    {"pingpong-persistent", persistent_ping_pong, Sized::bytes, "MPI_Start and MPI_Wait, one way"},
    {"pingpong-wildcard", wildcard_ping_pong<false>, Sized::bytes, "from any source with any tag, one way"},
    {"pingpong-probe", wildcard_ping_pong<true>, Sized::bytes, "the same, found by MPI_Probe"},
    {"stream", stream, Sized::bytes, "windows of up to 64 messages in distinct buffers, per message"},
    {"exchange", exchange, Sized::bytes, "both ranks send and receive at once"},
    {"halo", halo, Sized::bytes, "the same, with each buffer written before and read after"},
    {"stream-both-ways", stream_both_ways, Sized::bytes, "windows in both directions, per pair of messages"},
    {"posted-queue", posted_queue<false>, Sized::factor, "1,000 receives matched in reverse, per message"},
    {"wildcard-queue", posted_queue<true>, Sized::factor, "the same from any source"},
    {"unexpected-queue", unexpected_queue, Sized::factor, "1,000 messages received in reverse, per message"},
};

}  // namespace

const Cases point_to_point_cases = cases;

double time_ping_pong(Trial& trial, Buffer& out, Buffer& in, int count, MPI_Datatype type) {
  const int partner = Pair(trial).partner;
  return time_one_way(
      trial, [&] { MPI_Send(trial.outgoing(out), count, type, partner, 0, MPI_COMM_WORLD); },
      [&] { MPI_Recv(in.data(), count, type, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); });
}

}  // namespace bench
