#include "mpi/p2p/p2p.hpp"

#include "mpi/p2p/port.hpp"
#include "mpi/p2p/send_buffer.hpp"

namespace skua::p2p {
namespace {

// A persistent operation with proc_null.
class NullTransfer final : public Request {
 public:
  explicit NullTransfer(Lane& lane) : Request(lane) {}

  void launch() override {
    status.source = proc_null;
    complete();
  }
};

// For a blocking call with proc_null, which would not notice otherwise.
[[gnu::noinline]] void throw_if_revoked(Communicator& comm) {
  if (const std::optional<Error> fault = faults::any() ? comm.health.message_fault() : std::nullopt)
    throw Error(*fault);
}

[[gnu::noinline]] void send_and_wait(const Buffer& buffer, int destination, int tag, Port& port, Mode mode) {
  SendRequest request(port, buffer, destination, tag, mode == Mode::synchronous);
  request.is_awaited = true;
  port.engine().submit(request);
  port.lane().wait_until([&] { return request.is_complete(); }, nullptr, [&] { return Awaited{&request}; });
  request.throw_if_failed();
}

[[gnu::noinline]] void receive_and_wait(const Buffer& buffer, int source, int tag, Port& port,
                                        Status& status) {
  ReceiveRequest request(port, buffer, source, tag);
  request.launch();
  port.lane().wait_until([&] { return request.is_complete(); }, nullptr, [&] { return Awaited{&request}; });
  status = request.status;
  request.throw_if_failed();
}

[[gnu::noinline]] Request& submit_send(const Buffer& buffer, int destination, int tag, Communicator& comm,
                                       Mode mode) {
  Port& port = Port::of(comm);
  auto& request =
      Request::create<SendRequest>(comm.lane(), port, buffer, destination, tag, mode == Mode::synchronous);
  port.engine().submit(request);
  return request.publish(&comm);
}

[[gnu::noinline]] Request& isend_from_device(const Buffer& buffer, int destination, int tag,
                                             Communicator& comm) {
  auto& request = Request::create<SendRequest>(comm.lane(), Port::of(comm), buffer, destination, tag);
  request.launch();
  return request.publish(&comm);
}

}  // namespace

[[gnu::flatten]] void send(const Buffer& buffer, int destination, int tag, Communicator& comm, Mode mode) {
  const Guard guard(comm.lane().mutex);
  if (destination == proc_null) return throw_if_revoked(comm);
  if (mode == Mode::buffered) return send_buffered(buffer, destination, tag, comm);
  Port& port = Port::of(comm);
  if (mode == Mode::synchronous || !port.try_send_alone(buffer, destination, tag))
    send_and_wait(buffer, destination, tag, port, mode);
}

[[gnu::flatten]] Request& isend(const Buffer& buffer, int destination, int tag, Communicator& comm,
                                Mode mode) {
  if (destination == proc_null) return FinishedRequest::sent();
  const Guard guard(comm.lane().mutex);
  if (mode == Mode::buffered) return isend_buffered(buffer, destination, tag, comm);
  if (buffer.device != nullptr && mode == Mode::standard) [[unlikely]]
    return isend_from_device(buffer, destination, tag, comm);
  Port& port = Port::of(comm);
  const bool is_sent = mode != Mode::synchronous && port.try_send(buffer, destination, tag);
  return is_sent ? port.engine().sent_to(port.peer(destination))
                 : submit_send(buffer, destination, tag, comm, mode);
}

Request& send_init(const Buffer& buffer, int destination, int tag, Communicator& comm, Mode mode) {
  Lane& lane = comm.lane();
  const Guard guard(lane.mutex);
  if (destination == proc_null) return Request::create<NullTransfer>(lane, lane).publish_persistent(&comm);
  if (mode == Mode::buffered) return send_buffered_init(buffer, destination, tag, comm);
  return Request::create<SendRequest>(lane, Port::of(comm), buffer, destination, tag,
                                      mode == Mode::synchronous)
      .publish_persistent(&comm);
}

[[gnu::flatten]] void receive(const Buffer& buffer, int source, int tag, Communicator& comm, Status& status) {
  const Guard guard(comm.lane().mutex);
  if (source == proc_null) {
    status = {.source = proc_null};
    return throw_if_revoked(comm);
  }
  Port& port = Port::of(comm);
  // With one thread, the entry point has tried this already.
  if (threads_enabled && port.try_receive(buffer, source, tag, status)) return;
  receive_and_wait(buffer, source, tag, port, status);
}

[[gnu::flatten]] Request& ireceive(const Buffer& buffer, int source, int tag, Communicator& comm) {
  if (source == proc_null) return FinishedRequest::received_from_nobody();
  const Guard guard(comm.lane().mutex);
  return Port::of(comm).start_receive(buffer, source, tag, comm);
}

Request& receive_init(const Buffer& buffer, int source, int tag, Communicator& comm) {
  Lane& lane = comm.lane();
  const Guard guard(lane.mutex);
  if (source == proc_null) return Request::create<NullTransfer>(lane, lane).publish_persistent(&comm);
  return Request::create<ReceiveRequest>(lane, Port::of(comm), buffer, source, tag).publish_persistent(&comm);
}

}  // namespace skua::p2p
