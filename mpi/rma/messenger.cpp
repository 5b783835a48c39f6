#include "mpi/rma/messenger.hpp"

#include <algorithm>

#include "mpi/p2p/port.hpp"

namespace skua::rma {
namespace {

constexpr int tag = 0;
// These bound the memory that a long operation takes on either side.
constexpr std::size_t most_pending_sends = 4;
constexpr std::size_t most_awaited_replies = 64;
// These are packed at once, because programs that were written for other MPIs reuse the buffers of short
// ones.
constexpr std::size_t short_operation = 2 * KiB;

}  // namespace

void Messenger::begin_serving() {
  ++servers_;
  start_polling();
}

void Messenger::close() {
  servers_ = 0;
  comm_.lane().wait_until([&] { return busy_.empty() && receiving_ == nullptr; });
  if (std::exchange(is_polling_, false)) comm_.lane().remove(*this);
  network_.reset();
}

bool Messenger::is_ahead_of(int rank) const {
  if (network_ && network_->is_ahead_of(rank)) return true;
  const auto link = links_.find(rank);
  return link != links_.end() &&
         (link->second.is_unconfirmed || !link->second.errands.empty() || !link->second.replies.empty());
}

void Messenger::submit(int rank, const Operation& operation, const Buffer& target, bool is_passive,
                       Request* request) {
  in_use_.store(true, std::memory_order_relaxed);
  // A signal can follow a short message at once, but has to wait for a write to be flushed.
  const bool prefers_message =
      !is_passive && !operation.action.is_atomic && operation.bytes <= short_operation;
  if (network_ && !prefers_message && network_->try_submit(rank, operation, target, request)) return;
  enqueue(link_to(rank), {Signal::none,
                          operation,
                          target,
                          request,
                          {operation.origin.type, operation.result.type, target.type}});
}

void Messenger::tell(int rank, Signal signal) {
  if (network_) network_->flush(rank);
  Link& link = link_to(rank);
  enqueue(link, {signal});
  // The target waits for this one, so whatever the program does next comes after it.
  if (signal == Signal::completed || signal == Signal::served) link.is_unconfirmed = false;
}

bool Messenger::ask(int rank, Signal signal) {
  bool answer = false;
  enqueue(link_to(rank), {signal, {.result = Buffer::of_bytes(&answer, sizeof answer)}});
  flush_locally(rank);
  return answer;
}

template <class Visit>
void Messenger::for_each_link(int rank, Visit visit) {
  if (rank == any_source) {
    for (auto& [other, link] : links_) visit(link);
  } else if (const auto link = links_.find(rank); link != links_.end()) {
    visit(link->second);
  }
}

void Messenger::flush(int rank) {
  bool answer = false;
  for_each_link(rank, [&](Link& link) {
    if (link.is_unconfirmed)
      enqueue(link, {Signal::none, {.result = Buffer::of_bytes(&answer, sizeof answer)}});
  });
  if (network_) network_->flush(rank);
  flush_locally(rank);
}

void Messenger::flush_locally(int rank) {
  if (network_) network_->flush_locally(rank);
  for_each_link(rank, [&](Link& link) { comm_.lane().wait_until([&] { return link.is_idle(); }); });
  if (faults::any()) comm_.health.throw_if_broken();
  if (failure_) throw Error(*std::exchange(failure_, std::nullopt));
}

// Progress

bool Messenger::poll() {
  bool moved = false;
  if (const auto fault = faults::any() && !busy_.empty() ? comm_.health.collective_fault() : std::nullopt)
    drop_errands(*fault);
  while (receive()) moved = true;
  std::erase_if(busy_, [&](Link* link) {
    moved |= advance(*link);
    link->is_listed = !link->is_idle();
    return !link->is_listed;
  });
  if (servers_ == 0 && busy_.empty() && receiving_ == nullptr) {
    is_polling_ = false;
    comm_.lane().remove(*this);
  }
  return moved;
}

void Messenger::start_polling() {
  if (!std::exchange(is_polling_, true)) comm_.lane().add(*this);
}

Messenger::Link& Messenger::link_to(int rank) {
  Link& link = links_[rank];
  link.rank = rank;
  return link;
}

void Messenger::note_work(Link& link) {
  if (link.is_idle() || std::exchange(link.is_listed, true)) return;
  busy_.push_back(&link);
  start_polling();
}

void Messenger::note_failure(const Error& error) {
  if (!failure_) failure_ = error;
}

// The engine ends the sends.
void Messenger::drop_errands(const Error& fault) {
  const auto drop = [&](auto& items) {
    for (const auto& item : items) {
      if (item.request == nullptr) continue;
      item.request->record(fault);
      item.request->complete();
    }
    items.clear();
  };
  for (Link* link : busy_) {
    drop(link->errands);
    drop(link->replies);
  }
}

// Sending

void Messenger::enqueue(Link& link, Errand errand) {
  in_use_.store(true, std::memory_order_relaxed);
  link.is_unconfirmed = !errand.operation.fetches();
  link.errands.push_back(std::move(errand));
  advance(link);
  note_work(link);
  if (link.sends.size() >= most_pending_sends) comm_.lane().progress();
}

bool Messenger::advance(Link& link) {
  bool moved = false;
  for (; !link.sends.empty() && link.sends.front().request->is_complete(); moved = true) {
    link.sends.front().request->abandon();
    link.sends.pop_front();
  }
  const auto has_room = [&] {
    return link.errands.front().operation.bytes <= short_operation ||
           (link.sends.size() < most_pending_sends && link.replies.size() < most_awaited_replies);
  };
  for (; !link.errands.empty() && has_room(); moved = true) {
    if (send_piece(link, link.errands.front())) link.errands.pop_front();
  }
  return moved;
}

// True if that was the last piece.
bool Messenger::send_piece(Link& link, Errand& errand) {
  const Operation& operation = errand.operation;
  const std::size_t offset = errand.sent;
  const std::size_t bytes =
      std::min(operation.bytes - offset, operation.action.whole_elements(Packet::data_limit));
  errand.sent += bytes;
  const bool is_last = errand.sent == operation.bytes;
  Request* request = is_last ? errand.request : nullptr;
  try {
    outgoing_.begin({.action = operation.action,
                     .signal = errand.signal,
                     .wants_reply = operation.fetches(),
                     .compares = operation.compares(),
                     .bytes = static_cast<std::uint16_t>(bytes)});
    if (bytes != 0) outgoing_.append(operation, errand.target, offset, bytes);
    send(link);
    if (operation.fetches()) {
      link.replies.push_back(
          {operation.result, operation.result.type, offset, std::exchange(request, nullptr)});
    }
  } catch (const Error& error) {
    note_failure(error);
  }
  if (request != nullptr) request->complete();
  return is_last;
}

void Messenger::send(Link& link) {
  p2p::Port& port = p2p::Port::of(comm_);
  if (port.try_send(outgoing_.buffer(), link.rank, tag)) return;
  Scratch bytes(outgoing_.span().size());
  std::memcpy(bytes.data(), outgoing_.span().data(), bytes.size());
  auto& request = Request::create<p2p::SendRequest>(
      comm_.lane(), port, Buffer::of_bytes(bytes.data(), bytes.size()), link.rank, tag);
  link.sends.push_back({std::move(bytes), &request});
  request.launch();
}

// Receiving

bool Messenger::receive() {
  if (receiving_ == nullptr) {
    p2p::Port& port = p2p::Port::of(comm_);
    p2p::Message* message = port.probe();
    if (message == nullptr) return false;
    const Status found = message->status();
    incoming_.resize(found.bytes);
    receiving_ =
        &Request::create<p2p::ReceiveRequest>(comm_.lane(), port, incoming_.buffer(), found.source, tag);
    receiving_->launch();
  }
  if (!receiving_->is_complete()) return false;
  if (faults::any() && comm_.health.is_broken()) {
    std::exchange(receiving_, nullptr)->abandon();
    return true;
  }
  receiving_->throw_if_failed();
  Link& link = link_to(receiving_->status.source);
  std::exchange(receiving_, nullptr)->abandon();
  incoming_.header().is_reply ? on_reply(link) : on_request(link);
  return true;
}

void Messenger::on_request(Link& link) {
  const PacketHeader request = incoming_.header();
  outgoing_.begin({.is_reply = true});
  try {
    if (request.bytes == 0) {
      outgoing_.append(1).front() = std::byte{host_.serve(request.signal, link.rank)};
    } else {
      Packet::Decoded decoded = incoming_.decode();
      if (request.wants_reply) {
        decoded.operation.result = Buffer::of_bytes(outgoing_.append(request.bytes).data(), request.bytes);
      }
      host_.serve(decoded.operation, decoded.target);
    }
  } catch (const Error& error) {
    if (link.failure_to_report == ErrorClass::success) link.failure_to_report = error.error_class();
    outgoing_.begin({.is_reply = true});
  }
  if (!request.wants_reply) return;
  outgoing_.header().failure =
      static_cast<std::uint16_t>(std::exchange(link.failure_to_report, ErrorClass::success));
  send(link);
  note_work(link);
}

void Messenger::on_reply(Link& link) {
  const AwaitedReply& awaited = link.replies.front();
  if (const auto failure = static_cast<ErrorClass>(incoming_.header().failure);
      failure != ErrorClass::success) {
    note_failure({failure, concat("rank ", link.rank, " could not carry out an earlier operation",
                                  failure == ErrorClass::rma_range ? ": the memory is not attached" : "")});
  }
  try {
    if (!incoming_.body().empty()) unpack(awaited.result, awaited.offset, incoming_.body());
  } catch (const Error& error) {
    note_failure(error);
  }
  if (awaited.request != nullptr) awaited.request->complete();
  link.replies.pop_front();
}

}  // namespace skua::rma
