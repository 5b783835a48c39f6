#include "mpi/p2p/send_buffer.hpp"

#include <set>

#include "mpi/base/scratch.hpp"
#include "mpi/core/completion.hpp"
#include "mpi/core/session.hpp"
#include "mpi/core/task_request.hpp"
#include "mpi/p2p/port.hpp"

namespace skua::p2p {
namespace {

// The attached buffer only sets the budget. The copies lie on the heap, so fragmentation refuses no send.
class Account {
 public:
  explicit Account(const Attachment& attachment) : attachment_(attachment) {}

  const Attachment& attachment() const { return attachment_; }

  bool has_room(std::size_t bytes) const {
    const Guard guard(mutex_);
    return attachment_.automatic || used_ + bytes <= attachment_.bytes;
  }

  [[noreturn]] void refuse(std::size_t bytes) const {
    fail(ErrorClass::buffer, "the message has ", bytes, " bytes, but only ", attachment_.bytes - used_,
         " of the attached buffer's ", attachment_.bytes, " are free");
  }

  std::uint64_t charge(std::size_t bytes) {
    const Guard guard(mutex_);
    used_ += bytes;
    unsent_.insert(next_ticket_);
    return next_ticket_++;
  }

  void refund(std::uint64_t ticket, std::size_t bytes) {
    const Guard guard(mutex_);
    used_ -= bytes;
    unsent_.erase(ticket);
  }

  std::uint64_t next_ticket() const {
    const Guard guard(mutex_);
    return next_ticket_;
  }

  bool has_sent_all_before(std::uint64_t ticket) const {
    const Guard guard(mutex_);
    return unsent_.empty() || *unsent_.begin() >= ticket;
  }

 private:
  Attachment attachment_;
  mutable OptionalMutex mutex_;
  std::size_t used_ = 0;
  std::uint64_t next_ticket_ = 0;
  std::set<std::uint64_t> unsent_;
};

struct AttachedBuffer : Extension {
  explicit AttachedBuffer(const Attachment& attachment) : account(std::make_shared<Account>(attachment)) {}

  std::shared_ptr<Account> account;
};

std::shared_ptr<Account> account_of(const ExtensionSlot& owner) {
  return owner ? static_cast<AttachedBuffer&>(*owner).account : nullptr;
}

std::shared_ptr<Account> account_for(const Communicator& comm) {
  if (comm.send_buffer) return account_of(comm.send_buffer);
  const Session* session = Session::find(comm.group().session());
  if (session != nullptr && session->send_buffer) return account_of(session->send_buffer);
  if (!process_send_buffer()) fail(ErrorClass::buffer, "no buffer is attached; call MPI_Buffer_attach first");
  return account_of(process_send_buffer());
}

class BufferedSend;

// The program's request, which is complete at once. It follows its message so that it can cancel it.
class BufferedRequest final : public Transfer {
 public:
  BufferedRequest(Port& port, const Buffer& buffer, int destination, int tag)
      : Transfer(port.lane(), port, buffer),
        peer_(port.peer(destination)),
        destination_(destination),
        tag_(tag) {}
  ~BufferedRequest() override { follow(nullptr); }

  void launch() override;
  void cancel() override;

  void follow(BufferedSend* send);
  // The send has ended.
  void take_over(std::uint64_t number, bool is_cancelled) {
    send_ = nullptr;
    number_ = number;
    if (!std::exchange(is_cancelling_, false)) return;
    status.cancelled = is_cancelled;
    complete();
  }

 private:
  Peer& peer_;
  int destination_;
  int tag_;
  BufferedSend* send_ = nullptr;
  std::uint64_t number_ = 0;
  bool is_cancelling_ = false;
};

class BufferedSend final : public SendRequest {
 public:
  BufferedSend(Port& port, Scratch copy, int destination, int tag, std::shared_ptr<Account> account)
      : SendRequest(port, Buffer::of_bytes(copy.data(), copy.size()), destination, tag),
        copy_(std::move(copy)),
        account_(std::move(account)),
        ticket_(account_->charge(copy_.size())) {}
  ~BufferedSend() override {
    account_->refund(ticket_, copy_.size());
    if (follower != nullptr) follower->take_over(number, status.cancelled);
  }

  BufferedRequest* follower = nullptr;

 private:
  Scratch copy_;
  std::shared_ptr<Account> account_;
  std::uint64_t ticket_;
};

void send_copy(const Buffer& buffer, int destination, int tag, Communicator& comm,
               BufferedRequest* follower) {
  std::shared_ptr<Account> account = account_for(comm);
  const std::size_t bytes = buffer.bytes();
  // Earlier messages may have been received without this process having heard of it.
  while (!account->has_room(bytes)) {
    if (!comm.lane().progress()) account->refuse(bytes);
  }
  Port& port = Port::of(comm);
  if (port.try_send(buffer, destination, tag)) {
    if (follower != nullptr) follower->take_over(port.peer(destination).eager_messages, false);
    return;
  }

  Scratch copy(bytes);
  pack(buffer, 0, copy.span());
  auto& send =
      Request::create<BufferedSend>(comm.lane(), port, std::move(copy), destination, tag, std::move(account));
  send.label_as(buffer);
  port.engine().submit(send);
  if (follower != nullptr) follower->follow(&send);
  send.publish(&comm).abandon();
}

void BufferedRequest::follow(BufferedSend* send) {
  if (send_ != nullptr) send_->follower = nullptr;
  send_ = send;
  if (send_ != nullptr) send_->follower = this;
}

void BufferedRequest::launch() {
  follow(nullptr);
  send_copy(buffer, destination_, tag_, *communicator(), this);
  complete();
}

void BufferedRequest::cancel() {
  Request::cancel();
  const Guard guard(lane().mutex);
  if (!is_complete() || (send_ == nullptr && number_ == 0)) return;
  reopen();
  if (send_ == nullptr) return port().engine().recall(peer_, std::exchange(number_, 0), *this);
  is_cancelling_ = true;
  send_->withdraw_or_recall();
}

Task flush(Schedule& schedule, const Account& account) {
  const std::uint64_t ticket = account.next_ticket();
  co_await schedule.until([&] { return account.has_sent_all_before(ticket); });
}

class FlushRequest final : public TaskRequest {
 public:
  FlushRequest(Lane& lane, std::shared_ptr<Account> account)
      : TaskRequest(lane), schedule_(lane, false), account_(std::move(account)) {}

 private:
  Schedule& schedule() override { return schedule_; }
  Task run() override { return flush(schedule_, *account_); }

  Schedule schedule_;
  std::shared_ptr<Account> account_;
};

}  // namespace

ExtensionSlot& process_send_buffer() {
  static ExtensionSlot& slot = *new ExtensionSlot;
  return slot;
}

void attach_buffer(ExtensionSlot& owner, const Attachment& attachment) {
  if (owner) fail(ErrorClass::buffer, "a buffer is attached already; detach it first");
  owner = std::make_unique<AttachedBuffer>(attachment);
}

std::optional<Attachment> detach_buffer(ExtensionSlot& owner) {
  if (!owner) return std::nullopt;
  flush_buffer(owner);
  return account_of(std::exchange(owner, nullptr))->attachment();
}

void flush_buffer(ExtensionSlot& owner) {
  Request& request = iflush_buffer(owner);
  wait(request);
  request.finish();
}

Request& iflush_buffer(ExtensionSlot& owner) {
  if (!owner) return FinishedRequest::sent();
  Lane& lane = Lane::at(0);
  const Guard guard(lane.mutex);
  auto& request = Request::create<FlushRequest>(lane, lane, account_of(owner));
  request.launch();
  return request.publish(nullptr);
}

void send_buffered(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  send_copy(buffer, destination, tag, comm, nullptr);
}

Request& isend_buffered(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  Request& request =
      Request::create<BufferedRequest>(comm.lane(), Port::of(comm), buffer, destination, tag).publish(&comm);
  try {
    request.launch();
  } catch (...) {
    request.complete();
    request.abandon();
    throw;
  }
  return request;
}

Request& send_buffered_init(const Buffer& buffer, int destination, int tag, Communicator& comm) {
  return Request::create<BufferedRequest>(comm.lane(), Port::of(comm), buffer, destination, tag)
      .publish_persistent(&comm);
}

}  // namespace skua::p2p
