#include "mpi/p2p/transfers.hpp"

#include "mpi/base/spinner.hpp"

namespace skua::p2p {

[[gnu::noinline]] Error short_message(const Status& status, const Buffer& buffer) {
  return {ErrorClass::truncate, concat("rank ", status.source, " has sent ", status.bytes,
                                       " bytes, but this rank expects ", buffer.bytes())};
}

[[gnu::flatten]] void Transfers::send(const Buffer& buffer, int destination, bool is_all) {
  if (port_.try_send(buffer, destination, tag_)) return;
  auto& request = Request::create<SendRequest>(port_.lane(), port_, buffer, destination, tag_);
  request.is_awaited = is_all && schedule_.is_blocking();
  port_.engine().submit(request);
  add(request);
}

[[gnu::flatten, gnu::noinline]] void Transfers::receive(const Buffer& buffer, int source) {
  add(port_.start_receive(buffer, source, tag_));
}

[[gnu::flatten]] void Transfers::receive_last(const Buffer& buffer, int source) {
  Status status;
  if (!schedule_.is_blocking() || !port_.try_receive(buffer, source, tag_, status))
    return receive(buffer, source);
  if (expects_whole_messages_) check_whole(status, buffer);
}

void Transfers::check_whole(const Status& status, const Buffer& buffer) {
  // Only a receive has a source.
  if (status.source >= 0 && status.bytes < buffer.bytes()) schedule_.defer(short_message(status, buffer));
}

bool Transfers::reap() {
  while (pending_ != nullptr && pending_->is_complete()) {
    if (const Error* error = pending_->error()) [[unlikely]] {
      if (error->is_fault()) throw Error(*error);
      schedule_.defer(*error);
    }
    Transfer& transfer = *std::exchange(pending_, pending_->next_in_batch);
    if (expects_whole_messages_) check_whole(transfer.status, transfer.buffer);
    transfer.abandon();
  }
  return pending_ == nullptr;
}

// An exception is unwinding the task, and its scratch memory with it, so no transfer may outlive this.
void Transfers::give_up() {
  for (Transfer* transfer = pending_; transfer != nullptr; transfer = transfer->next_in_batch) {
    if (!transfer->is_complete()) transfer->withdraw();
  }
  while (pending_ != nullptr) {
    for (Spinner spinner; !pending_->is_complete(); spinner.pause()) port_.lane().move_messages();
    std::exchange(pending_, pending_->next_in_batch)->abandon();
  }
}

}  // namespace skua::p2p
