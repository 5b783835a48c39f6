#include <mpi.h>

#include <vector>

#include "cases.hpp"
#include "pair.hpp"

namespace bench {
namespace {

constexpr int posted_receives = 1500;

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

double ping_pong_of(Trial& trial, Buffer& out, Buffer& in, int count, MPI_Datatype type) {
  const int partner = Pair(trial).partner;
  return time_one_way(
      trial, [&] { MPI_Send(trial.outgoing(out), count, type, partner, 0, MPI_COMM_WORLD); },
      [&] { MPI_Recv(in.data(), count, type, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); });
}

double ping_pong(Trial& trial) {
  const Pair pair(trial);
  return ping_pong_of(trial, trial.source(pair.sent()), trial.target(pair.received()), trial.bytes(),
                      MPI_BYTE);
}

double strided(Trial& trial) {
  const Pair pair(trial);
  const auto with_gaps = [dense = pair.received()](std::size_t i) { return i % 2 == 0 ? dense(i) : 0; };
  MPI_Datatype every_other = MPI_DATATYPE_NULL;
  MPI_Type_vector(trial.doubles(), 1, 2, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  const double time =
      ping_pong_of(trial, trial.source(pair.sent(), 2), trial.target(with_gaps, 2), 1, every_other);
  MPI_Type_free(&every_other);
  return time;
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

double exchange(Trial& trial) {
  const Pair pair(trial);
  Buffer& out = trial.source(pair.sent());
  Buffer& in = trial.target(pair.received());
  std::vector<MPI_Request> requests(2);
  return trial.time(1, [&] {
    MPI_Irecv(in.data(), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(trial.outgoing(out), trial.bytes(), MPI_BYTE, pair.partner, 0, MPI_COMM_WORLD, &requests[1]);
    wait_all(requests);
  });
}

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
double deep_queue(Trial& trial) {
  const Pair pair(trial);
  const int bytes = trial.bytes();
  const std::vector<Buffer*> buffers = one_way_buffers(trial, pair, posted_receives);
  if (pair.leads()) {
    return trial.time(posted_receives, [&] {
      pair.await_signal();
      for (int tag = posted_receives - 1; tag >= 0; --tag) {
        MPI_Send(trial.outgoing(*buffers[tag]), bytes, MPI_BYTE, pair.partner, tag, MPI_COMM_WORLD);
      }
    });
  }
  std::vector<MPI_Request> requests(posted_receives);
  return trial.time(posted_receives, [&] {
    for (int tag = 0; tag < posted_receives; ++tag) {
      MPI_Irecv(buffers[tag]->data(), bytes, MPI_BYTE, pair.partner, tag, MPI_COMM_WORLD, &requests[tag]);
    }
    pair.signal();
    wait_all(requests);
  });
}

constexpr Case cases[] = {
    {"pingpong", ping_pong, Sized::bytes, "MPI_Send and MPI_Recv, one way"},
    {"pingpong-nonblocking", nonblocking_ping_pong, Sized::bytes, "MPI_Isend and MPI_Irecv, one way"},
    {"pingpong-persistent", persistent_ping_pong, Sized::bytes, "MPI_Start and MPI_Wait, one way"},
    {"stream", stream, Sized::bytes, "windows of up to 64 messages in distinct buffers, per message"},
    {"exchange", exchange, Sized::bytes, "both ranks send and receive at once"},
    {"strided", strided, Sized::doubles, "ping-pong of every other double, one way"},
    {"deep-queue", deep_queue, Sized::no, "1,500 posted receives matched in reverse, per message"},
};

}  // namespace

const Cases point_to_point_cases = cases;

}  // namespace bench
