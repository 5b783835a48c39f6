#include "mpi/p2p/transfers.hpp"

#include "mpi/base/spinner.hpp"

namespace skua::p2p {

void Transfers::send(const Buffer& buffer, int destination, bool is_all) {
  if (port_.try_send(buffer, destination, tag_)) return;
  auto& request = Request::create<SendRequest>(port_.lane(), port_, buffer, destination, tag_);
  request.is_awaited = is_all && schedule_.is_blocking();
  port_.engine().submit(request);
  add(request);
}

void Transfers::receive(const Buffer& buffer, int source) {
  auto& request = Request::create<ReceiveRequest>(port_.lane(), port_, buffer, source, tag_);
  request.launch();
  add(request);
}

bool Transfers::reap() {
  while (pending_ != nullptr && pending_->is_complete()) {
    if (const Error* error = pending_->error()) [[unlikely]] {
      if (error->is_fault()) throw Error(*error);
      schedule_.defer(*error);
    }
    Transfer& transfer = *std::exchange(pending_, pending_->next_in_batch);
    // Only a receive has a source.
    if (expects_whole_messages_ && transfer.status.source >= 0 &&
        transfer.status.bytes < transfer.buffer.bytes()) {
      schedule_.defer(Error(ErrorClass::truncate,
                            concat("rank ", transfer.status.source, " has sent ", transfer.status.bytes,
                                   " bytes, but this rank expects ", transfer.buffer.bytes())));
    }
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
