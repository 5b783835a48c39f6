#include "mpi/io/access.hpp"

#include <numeric>

#include "mpi/base/scratch.hpp"
#include "mpi/coll/launch.hpp"
#include "mpi/core/completion.hpp"
#include "mpi/datatype/shape.hpp"
#include "mpi/io/direct.hpp"
#include "mpi/io/two_phase.hpp"

namespace skua::io {
namespace {

// One rank's read or write, step by step.
class Access {
 public:
  Access(File& file, const Operation& operation)
      : file_(file), settings_(file.settings()), operation_(operation), type_(operation.buffer.type) {}

  File& file() const { return *file_; }
  const Status& status() const { return status_; }

  // Checks the operation and gives the data the form that it has in the file.
  void prepare() {
    const auto& [direction, buffer, pointer, offset] = operation_;
    file_->check_allows(direction);
    if (pointer == Pointer::none || pointer == Pointer::individual) file_->check_seekable();
    const Representation& representation = view().representation();
    const std::size_t bytes = checked_product(buffer.count, representation.size_of(*buffer.type));
    if (bytes % view().etype_bytes() != 0) {
      fail(ErrorClass::type, "the buffer has ", bytes,
           " bytes in the file, which is not a multiple of etype's ", view().etype_bytes());
    }
    if (bytes != 0 && view().is_empty() && direction == Direction::write) {
      fail(ErrorClass::io, "the view's filetype has no data, so it has no room for ", bytes, " bytes");
    }
    data_ = buffer;
    if (representation.is_native() || bytes == 0) return;
    converted_ = Scratch(bytes);
    data_ = Buffer::of_bytes(converted_.data(), bytes);
    if (direction == Direction::write) representation.encode(buffer, converted_.data());
  }

  Offset etypes() const { return static_cast<Offset>(data_.bytes()) / view().etype_bytes(); }
  void place_at(Offset offset) { position_ = view().position_of(offset, data_.bytes()); }
  // Moves nothing, since another rank's failure has left it no place.
  void withdraw() { data_ = {}; }
  // For any pointer but the ordered one.
  void place() {
    place_at(operation_.pointer == Pointer::none ? operation_.offset
                                                 : file_->advance(operation_.pointer, etypes()));
  }

  void move_directly() {
    conclude(transfer_directly(*file_, *settings_, operation_.direction, position_, data_));
  }

  bool is_aggregated() const { return should_aggregate(*file_, *settings_, operation_.direction); }

  // What is left of a collective access after start_together().
  static Task finish_together(const coll::Call& call, Access* const& self) {
    if (self->is_aggregated()) {
      Contribution own;
      self->attempt.run([&] { own = self->contribute(); });
      co_await aggregate(call, *self->file_, *self->settings_, self->operation_.direction, own,
                         self->attempt);
      if (own.bytes != 0) self->attempt.run([&] { self->conclude(own.bytes); });
    }
    co_await agree(call, self->attempt);
  }

  Attempt attempt;

 private:
  const View& view() const { return settings_->view; }

  // Aggregators take only bytes that ascend, so any others move at once.
  Contribution contribute() {
    const std::size_t bytes = data_.bytes();
    if (bytes == 0 || view().is_empty() || !view().is_ascending(position_, bytes)) {
      move_directly();
      return {};
    }
    const bool writing = operation_.direction == Direction::write;
    return {position_, data_,
            writing ? bytes : view().count_before(file_->descriptor.size(), position_, bytes)};
  }

  void conclude(std::size_t moved) {
    if (converted_.size() == 0) {
      status_.bytes = moved;
    } else if (operation_.direction == Direction::write) {
      status_.bytes = operation_.buffer.bytes();
    } else if (moved != 0) {
      status_.bytes = view().representation().decode(converted_.data(), moved, operation_.buffer);
    }
  }

  Ref<File> file_;
  std::shared_ptr<const Settings> settings_;
  Operation operation_;
  Ref<const Datatype> type_;
  Scratch converted_;
  // The buffer, or `converted_`.
  Buffer data_;
  Offset position_ = 0;
  Status status_;
};

// Rank 0 moves the shared pointer for all, once all have arrived.
void place_in_order(Access& access) {
  constexpr Offset nowhere = -1;
  Communicator& comm = access.file().comm();
  Offset own = access.attempt.error() ? 0 : access.etypes();
  std::vector<Offset> all(comm.rank() == 0 ? comm.size() : 0);
  const Buffer own_block = Buffer::of_bytes(&own, sizeof own);
  const coll::Blocks all_blocks(Buffer::of_bytes(all.data(), all.empty() ? 0 : sizeof own));

  coll::gather(coll::Form::blocking, own_block, all_blocks, 0, comm);
  if (comm.rank() == 0) {
    Offset start = nowhere;
    access.attempt.run(
        [&] { start = access.file().advance(Pointer::ordered, std::reduce(all.begin(), all.end())); });
    for (Offset& entry : all) entry = start == nowhere ? nowhere : std::exchange(start, start + entry);
  }
  coll::scatter(coll::Form::blocking, all_blocks, own_block, 0, comm);
  access.attempt.run([&] { own == nowhere ? access.withdraw() : access.place_at(own); });
}

// Does as much of a collective access as needs no lane, whose lock would hold up other threads.
Access start_together(File& file, const Operation& operation) {
  Access access(file, operation);
  access.attempt.run([&] { access.prepare(); });
  if (operation.pointer == Pointer::ordered) {
    place_in_order(access);
  } else {
    access.attempt.run([&] { access.place(); });
  }
  if (!access.is_aggregated()) access.attempt.run([&] { access.move_directly(); });
  return access;
}

class FinishedAccess final : public Request {
 public:
  explicit FinishedAccess(const Access& access) : Request(access.file().comm().lane()) {
    status = access.status();
    if (access.attempt.error()) record(*access.attempt.error());
    complete();
  }
};

class CollectiveAccess final : public TaskRequest {
 public:
  explicit CollectiveAccess(Access&& access)
      : TaskRequest(access.file().comm().lane()),
        access_(std::move(access)),
        schedule_(lane(), false, &access_.file().comm().health),
        call_(coll::Team::of(access_.file().comm()).next_call(schedule_)) {}

 private:
  static Task finish_access(const coll::Call& call, Access* access, Status& status) {
    co_await Access::finish_together(call, access);
    status = access->status();
  }

  Schedule& schedule() override { return schedule_; }
  Task run() override { return finish_access(call_, &access_, status); }

  Access access_;
  Schedule schedule_;
  coll::Call call_;
};

template <class Kind>
Request& start_request(Access&& access) {
  Communicator& comm = access.file().comm();
  const Guard guard(comm.lane().mutex);
  Request& request = Request::create<Kind>(comm.lane(), std::move(access));
  request.launch();
  return request.publish(&comm);
}

}  // namespace

[[gnu::flatten]] Status transfer(File& file, const Operation& operation) {
  Access access(file, operation);
  access.prepare();
  access.place();
  access.move_directly();
  return access.status();
}

Request& start_transfer(File& file, const Operation& operation) {
  Access access(file, operation);
  access.prepare();
  access.place();
  access.attempt.run([&] { access.move_directly(); });
  return start_request<FinishedAccess>(std::move(access));
}

Status transfer_all(File& file, const Operation& operation) {
  Access access = start_together(file, operation);
  coll::launch(coll::Form::blocking, file.comm(), Access::finish_together, &access);
  return access.status();
}

Request& start_transfer_all(File& file, const Operation& operation) {
  return start_request<CollectiveAccess>(start_together(file, operation));
}

void begin_split(File& file, const Operation& operation) {
  if (file.split.request != nullptr)
    fail(ErrorClass::io, "the file's last split collective has not been ended");
  file.split = {&start_transfer_all(file, operation), operation.direction, operation.pointer};
}

Status end_split(File& file, Direction direction, Pointer pointer) {
  if (file.split.request == nullptr || file.split.direction != direction || file.split.pointer != pointer) {
    fail(ErrorClass::io, "no split collective of this kind has been begun on the file");
  }
  Request& request = *std::exchange(file.split.request, nullptr);
  wait(request);
  const Outcome outcome = request.finish();
  if (outcome.failure) throw Error(outcome.failure->error);
  return outcome.status;
}

}  // namespace skua::io
