// The sendrecv family.

#include "mpi/base/scratch.hpp"
#include "mpi/core/task_request.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

struct Exchange {
  Buffer outgoing;
  int destination;
  int send_tag;
  Buffer incoming;
  int source;
  int receive_tag;
  // The two buffers are one.
  bool replaces = false;
};

Task exchange(Schedule& schedule, Port& port, const Exchange& what, Status& status) {
  Scratch copy;
  std::optional<SendRequest> send;
  if (what.destination != proc_null && !port.try_send(what.outgoing, what.destination, what.send_tag)) {
    Buffer outgoing = what.outgoing;
    if (what.replaces && what.source != proc_null) {
      copy = Scratch(outgoing.bytes());
      pack(outgoing, 0, copy.span());
      outgoing = Buffer::of_bytes(copy.data(), copy.size());
    }
    send.emplace(port, outgoing, what.destination, what.send_tag).is_awaited = schedule.is_blocking();
    if (what.replaces) send->label_as(what.outgoing);
    port.engine().submit(*send);
  }

  status = {.source = proc_null};
  if (what.source != proc_null &&
      !(schedule.is_blocking() && port.try_receive(what.incoming, what.source, what.receive_tag, status))) {
    ReceiveRequest receive(port, what.incoming, what.source, what.receive_tag);
    receive.launch();
    co_await schedule.until([&] { return receive.is_complete(); });
    status = receive.status;
    if (const Error* error = receive.error()) schedule.defer(*error);
  }
  if (send) {
    co_await schedule.until([&] { return send->is_complete(); });
    send->throw_if_failed();
  }
}

class ExchangeRequest final : public TaskRequest {
 public:
  ExchangeRequest(Port& port, const Exchange& what)
      : TaskRequest(port.lane()), schedule_(port.lane(), false), port_(port), what_(what) {}

 private:
  Schedule& schedule() override { return schedule_; }
  Task run() override { return exchange(schedule_, port_, what_, status); }

  Schedule schedule_;
  Port& port_;
  Exchange what_;
};

void run_now(const Exchange& what, Communicator& comm, Status& status) {
  const Guard guard(comm.lane().mutex);
  Schedule schedule(comm.lane(), true);
  exchange(schedule, Port::of(comm), what, status).throw_if_failed();
  schedule.throw_deferred();
}

Request& begin(const Exchange& what, Communicator& comm) {
  const Guard guard(comm.lane().mutex);
  auto& request = Request::create<ExchangeRequest>(comm.lane(), Port::of(comm), what);
  request.launch();
  return request.publish(&comm);
}

}  // namespace

void sendrecv(const Buffer& outgoing, int destination, int send_tag, const Buffer& incoming, int source,
              int receive_tag, Communicator& comm, Status& status) {
  run_now({outgoing, destination, send_tag, incoming, source, receive_tag}, comm, status);
}

Request& isendrecv(const Buffer& outgoing, int destination, int send_tag, const Buffer& incoming, int source,
                   int receive_tag, Communicator& comm) {
  return begin({outgoing, destination, send_tag, incoming, source, receive_tag}, comm);
}

void sendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source, int receive_tag,
                      Communicator& comm, Status& status) {
  run_now({buffer, destination, send_tag, buffer, source, receive_tag, true}, comm, status);
}

Request& isendrecv_replace(const Buffer& buffer, int destination, int send_tag, int source, int receive_tag,
                           Communicator& comm) {
  return begin({buffer, destination, send_tag, buffer, source, receive_tag, true}, comm);
}

}  // namespace skua::p2p
