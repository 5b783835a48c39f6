#include "mpi/stream/enqueue.hpp"

#include <set>

#include "mpi/datatype/reducer.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/stream/staged_buffer.hpp"
#include "mpi/stream/stream.hpp"

namespace skua::stream {
namespace {

using Form = StagedBuffer::Form;

Stream& gpu_stream_of(const Communicator& comm) {
  Stream* stream = Stream::of(comm);
  if (stream == nullptr || stream->gpu() == nullptr) {
    fail(ErrorClass::comm, "the communicator has no GPU stream; make one with MPIX_Stream_comm_create");
  }
  return *stream;
}

// The side of an operation that stays with the program's thread, from its start to its wait.
struct Enqueued {
  std::shared_ptr<Operation> operation;
  std::unique_ptr<StagedBuffer> input;
  std::unique_ptr<StagedBuffer> output;
};

// Sole use of a communicator's stream, to add the work of one call.
class Appender {
 public:
  explicit Appender(Communicator& comm)
      : comm_(comm), stream_(gpu_stream_of(comm)), guard_(stream_->mutex), gpu_(*stream_->gpu()) {
    gpu_.check_not_capturing();
    begin_progress();
  }

  Enqueued prepare_send(const Buffer& buffer, int destination, int tag) {
    auto input = downloaded(buffer, Form::packed);
    auto start = [=, operand = input->operand(), &comm = comm_]() -> Request& {
      return p2p::isend(operand, destination, tag, comm);
    };
    return {operation(start, buffer), std::move(input), nullptr};
  }

  // The whole buffer is uploaded afterwards, so what a short message leaves out must first be downloaded.
  Enqueued prepare_receive(const Buffer& buffer, int source, int tag) {
    auto output = downloaded(buffer, Form::packed);
    auto start = [=, operand = output->operand(), &comm = comm_]() -> Request& {
      return p2p::ireceive(operand, source, tag, comm);
    };
    return {operation(start, buffer), nullptr, std::move(output)};
  }

  Enqueued prepare_allreduce(const coll::OptionalBuffer& send, const Buffer& receive, const Op& op) {
    auto input = send ? downloaded(*send, Form::typed) : nullptr;
    auto output =
        send ? std::make_unique<StagedBuffer>(gpu_, receive, Form::typed) : downloaded(receive, Form::typed);
    auto start = [from = input ? coll::OptionalBuffer(input->operand()) : std::nullopt,
                  to = output->operand(), op = Ref<const Op>(op), &comm = comm_]() -> Request& {
      return *coll::allreduce(coll::Form::nonblocking, from, to, *op, comm);
    };
    return {operation(start, receive), std::move(input), std::move(output)};
  }

  void start(const Enqueued& enqueued) { hand_over({&gpu_, gpu_.add_point(), enqueued.operation, {}}); }

  void run(Enqueued enqueued, Report report) {
    hold(enqueued.operation, {{enqueued.operation, std::move(report)}});
    finish({&enqueued, 1});
  }

  void hold(std::shared_ptr<Operation> to_start, std::vector<Step::Awaited> awaited) {
    const auto point = gpu_.add_point();
    hand_over({&gpu_, point, std::move(to_start), std::move(awaited)});
    gpu_.hold(point);
  }

  // The last point shows when the stream is done with the pinned memory.
  void finish(std::span<Enqueued> all) {
    for (Enqueued& enqueued : all) {
      if (enqueued.output) enqueued.output->upload();
      enqueued = {};
    }
    gpu_.add_point();
  }

 private:
  std::unique_ptr<StagedBuffer> downloaded(const Buffer& buffer, Form form) {
    auto staged = std::make_unique<StagedBuffer>(gpu_, buffer, form);
    staged->download();
    return staged;
  }

  std::shared_ptr<Operation> operation(std::function<Request&()> start, const Buffer& buffer) {
    return std::make_shared<Operation>(Operation{comm_, buffer.type, std::move(start)});
  }

  Communicator& comm_;
  Ref<Stream> stream_;
  std::lock_guard<std::mutex> guard_;
  accelerator::ProgramStream& gpu_;
};

// The program's handle to an operation that has been started. It poses as complete, so that the calls that
// wait on the host come to finish() and are refused, and do not hang.
class EnqueuedRequest final : public Request {
 public:
  EnqueuedRequest(Lane& lane, Enqueued started) : Request(lane), enqueued(std::move(started)) { complete(); }

  static EnqueuedRequest& from(Request& request) {
    auto* ours = dynamic_cast<EnqueuedRequest*>(&request);
    if (ours == nullptr) {
      fail(ErrorClass::request, "the request does not come from MPIX_Isend_enqueue or MPIX_Irecv_enqueue");
    }
    return *ours;
  }

  Outcome inspect() override {
    return {{}, std::make_unique<RequestFailure>(RequestFailure{misuse(), communicator()})};
  }
  // The handle is gone after this, so the stream has to wait.
  Outcome finish() override {
    Outcome refusal = inspect();
    Wait only{this, [](const Outcome&) {}};
    wait({&only, 1});
    return refusal;
  }
  void cancel() override { throw misuse(); }
  void free() override { throw misuse(); }
  void destroy() { Request::free(); }

  Enqueued enqueued;

 private:
  static Error misuse() {
    return {ErrorClass::request,
            "an enqueued request can be given only to MPIX_Wait_enqueue or MPIX_Waitall_enqueue"};
  }
};

Request& start(Appender& appender, Enqueued enqueued, Communicator& comm) {
  appender.start(enqueued);
  const Guard guard(comm.lane().mutex);
  return Request::create<EnqueuedRequest>(comm.lane(), comm.lane(), std::move(enqueued)).publish(&comm);
}

}  // namespace

void send(const Buffer& buffer, int destination, int tag, Communicator& comm, Report report) {
  Appender appender(comm);
  appender.run(appender.prepare_send(buffer, destination, tag), std::move(report));
}

void receive(const Buffer& buffer, int source, int tag, Communicator& comm, Report report) {
  Appender appender(comm);
  appender.run(appender.prepare_receive(buffer, source, tag), std::move(report));
}

void allreduce(const coll::OptionalBuffer& send, const Buffer& receive, const Op& op, Communicator& comm,
               Report report) {
  // This refuses an operation that does not suit the type, while there is still a call to fail.
  const Reducer reducer(op, *receive.type);
  Appender appender(comm);
  appender.run(appender.prepare_allreduce(send, receive, reducer.op()), std::move(report));
}

Request& isend(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  Appender appender(comm);
  return start(appender, appender.prepare_send(buffer, destination, tag), comm);
}

Request& ireceive(const Buffer& buffer, int source, int tag, Communicator& comm) {
  Appender appender(comm);
  return start(appender, appender.prepare_receive(buffer, source, tag), comm);
}

void wait(std::span<Wait> waits) {
  if (waits.empty()) return;
  const Ref<Communicator> comm = EnqueuedRequest::from(*waits.front().request).communicator();
  std::set<const Request*> seen;
  std::vector<Step::Awaited> awaited;
  for (auto& [request, report] : waits) {
    awaited.push_back({EnqueuedRequest::from(*request).enqueued.operation, std::move(report)});
    if (!seen.insert(request).second) fail(ErrorClass::request, "a request is listed twice");
    if (Stream::of(*request->communicator()) != Stream::of(*comm)) {
      fail(ErrorClass::request,
           "the requests belong to different streams; wait for each stream's on their own");
    }
  }

  Appender appender(*comm);
  appender.hold(nullptr, std::move(awaited));
  std::vector<Enqueued> all;
  for (const Wait& each : waits) all.push_back(std::move(EnqueuedRequest::from(*each.request).enqueued));
  appender.finish(all);
  for (const Wait& each : waits) EnqueuedRequest::from(*each.request).destroy();
}

}  // namespace skua::stream
