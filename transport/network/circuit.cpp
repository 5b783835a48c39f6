// A circuit's frames: how they are numbered, given to the library, and delivered in order.

#include "transport/network/circuit.hpp"

#include <cstring>
#include <utility>

#include "mpi/base/error.hpp"
#include "transport/faults.hpp"
#include "transport/network/choice.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::transport::network {

using Errand = Parcel::Errand;

Circuit::Circuit(NetworkTransport& transport, std::uint64_t name)
    : transport_(transport), abilities_(transport.abilities_), name_(name) {}

// Sending

bool Circuit::may_send(std::size_t bytes) const {
  return queued_.empty() && weight_sent_ + weight(bytes) - credit_received_ <= window &&
         (under_way_ == 0 || !transport_.parcels_.is_scarce());
}

std::byte* Circuit::reserve(std::size_t bytes) {
  if (!may_send(bytes)) return nullptr;
  if (reserved_ != nullptr) transport_.parcels_.give_back(*reserved_);
  reserved_ = &take_parcel(Errand::send, bytes);
  return reserved_->body().data();
}

void Circuit::commit(PacketKind kind, const Header& header) {
  send_packet(*std::exchange(reserved_, nullptr), next_head(Purpose::packet, kind, header));
}

bool Circuit::try_send(PacketKind kind, const Header& header, std::span<const std::byte> payload) {
  if (!link_ || !failure_.empty() || !departing_.empty() || !may_send(payload.size())) return false;
  const Head head = next_head(Purpose::packet, kind, header);
  if (!link_->try_send(std::as_bytes(std::span(&head, 1)), payload)) return false;
  count_packet(payload.size());
  count_frame(head);
  return true;
}

// Flat, because each return after a system call is mispredicted.
[[gnu::flatten]] bool Circuit::send_in_place(PacketKind kind, const Header& header,
                                             std::span<std::byte> payload) {
  if (!may_send(payload.size())) return false;
  send_apart(Purpose::packet, kind, header, payload);
  return true;
}

bool Circuit::await_departure(Callback departed) {
  if (departing_.empty()) return false;
  latest_frame_->callback = departed;
  ++awaited_;
  return true;
}

Parcel& Circuit::take_parcel(Errand errand, std::size_t body_bytes, Callback callback) {
  Parcel& parcel = transport_.parcels_.take(body_bytes);
  parcel.circuit = this;
  parcel.errand = errand;
  parcel.callback = callback;
  if (callback.function != nullptr) ++awaited_;
  return parcel;
}

Head Circuit::next_head(Purpose purpose, PacketKind kind, const Header& header) const {
  return {transport_.own_name_, header, next_number(), weight_delivered_, 0, kind, purpose};
}

void Circuit::count_frame(const Head& head) {
  frames_sent_ = head.number;
  credit_given_ = head.credit;
}

void Circuit::count_packet(std::size_t bytes) {
  weight_sent_ += weight(bytes);
  transport_.bytes_sent_ += bytes;
  owes_last_word_ = awaits_last_word_ = true;
}

void Circuit::send_apart(Purpose purpose, PacketKind kind, const Header& header, std::span<std::byte> payload,
                         std::size_t bytes_to_come) {
  Parcel& parcel = take_parcel(Errand::send, 0);
  parcel.apart = {payload.data(), payload.size()};
  Head head = next_head(purpose, kind, header);
  head.bytes_to_come = static_cast<std::uint32_t>(bytes_to_come);
  send_packet(parcel, head);
}

void Circuit::send_packet(Parcel& parcel, const Head& head) {
  count_packet(parcel.body_bytes + (parcel.errand == Errand::send ? parcel.apart.bytes : 0));
  send_frame(parcel, head);
}

void Circuit::send_word(Purpose purpose, LoanId loan) {
  send_frame(take_parcel(Errand::send, 0), next_head(purpose, 0, {.context = loan}));
}

void Circuit::send_frame(Parcel& parcel, const Head& head) {
  parcel.head = head;
  count_frame(head);
  parcel.has_departed = false;
  if (parcel.errand == Errand::send) departing_.push_back(*(latest_frame_ = &parcel));
  dispatch(parcel);
}

// The library

void Circuit::dispatch(Parcel& parcel) {
  ++under_way_;
  if (queued_.empty() && try_to_start(parcel)) return;
  queued_.push_back(&parcel);
  transport_.attend(*this);
}

// True if the library has taken any.
bool Circuit::dispatch_queued() {
  bool moved = false;
  for (; !queued_.empty() && try_to_start(*queued_.front()); moved = true) queued_.pop_front();
  return moved;
}

bool Circuit::try_to_start(Parcel& parcel) try {
  // A library need not allow a new link to be made from within its callbacks.
  if (!failure_.empty() || (!link_ && transport_.receiver_ != nullptr)) return false;
  const Outcome outcome = start(parcel);
  if (outcome == Outcome::failed) break_off(transport_.worker_.failure());
  if (outcome == Outcome::done) transport_.on_finished(parcel, nullptr);
  return outcome == Outcome::done || outcome == Outcome::posted;
} catch (const Error& error) {
  // A process that cannot be reached has most likely ended. If that loses anything, judge_breaks() tells.
  if (!faults::are_tolerated && !has_left_) throw;
  break_off(error.what());
  return false;
}

Outcome Circuit::start(Parcel& parcel) {
  const bool is_apart = parcel.apart.bytes != 0;
  const Memory data = is_apart ? parcel.apart : Memory{parcel.body().data(), parcel.body_bytes};
  const Registration* registration = is_apart ? nullptr : parcel.registration;
  const std::span head = std::as_bytes(std::span(&parcel.head, 1));
  switch (parcel.errand) {
    case Errand::send:
      if (parcel.head.purpose == Purpose::tail) return link().send_tail(tag_of(parcel.head), data, parcel);
      return link().send({head, {data.address, data.bytes}, parcel.registration, is_apart}, parcel);
    case Errand::receive_tail: return transport_.worker_.receive_tail(tag_of(parcel.head), data, parcel);
    case Errand::lend: return link().lend({head, parcel.body(), parcel.registration}, data, parcel);
    case Errand::fetch: {
      Borrowed& borrowed = borrowed_.at(parcel.loan);
      if (borrowed.loan != Loan::none) return link().fetch(borrowed.loan, data, parcel);
      if (!borrowed.imported) borrowed.imported = import_key(borrowed.key);
      return link().read(data, nullptr, {borrowed.imported.get(), borrowed.address}, parcel);
    }
    case Errand::read: return link().read(data, registration, parcel.remote, parcel);
    case Errand::write: return link().write(data, registration, parcel.remote, parcel);
    case Errand::update:
      return link().update(*reinterpret_cast<Atomic*>(data.address), *registration, parcel.remote, parcel);
    case Errand::flush: return link().flush(parcel);
  }
  return Outcome::failed;
}

[[gnu::noinline]] void Circuit::connect() {
  const ProcessId id = id_.value();
  const std::string address = network_address_of(id);
  Worker& worker = transport_.worker_;
  // A library's own shared memory does not outlive a failure.
  const bool is_near = is_on_this_node(id) && !faults::are_tolerated;
  link_ = worker.connect(address_on_lane(address, transport_.lane_, describe(id)), is_near, this);
  if (!link_)
    fail(ErrorClass::other, "cannot reach ", describe(id), " through ", worker.description(), ": ",
         worker.failure());
  census_.emplace();
  if (frames_delivered_ != 0) link_->note_contact();
}

void Circuit::on_departed(Parcel& parcel) {
  parcel.has_departed = true;
  while (!departing_.empty() && departing_.first()->has_departed) {
    Parcel& first = *departing_.first();
    departing_.erase(first);
    if (first.callback.function == nullptr) {
      finish(first);
    } else {
      transport_.finished_.push_back(&first);
    }
  }
}

// The library is done with the parcel. Unless that is a frame without a callback, it is not being polled.
void Circuit::finish(Parcel& parcel) {
  if (is_abandoned_) [[unlikely]] {
    --under_way_;
    return transport_.parcels_.give_back(parcel);
  }
  if (parcel.errand == Errand::lend) on_returned(parcel.head.number);
  if (parcel.errand == Errand::fetch) on_fetched(parcel.loan);
  if (parcel.result != nullptr) {
    const auto& atomic = *reinterpret_cast<const Atomic*>(parcel.body().data());
    const std::span fetched =
        parcel.errand == Errand::update ? std::span(atomic.result, atomic.bytes) : parcel.body();
    std::memcpy(parcel.result, fetched.data(), fetched.size());
  }
  const Callback callback = parcel.callback;
  --under_way_;
  if (callback.function != nullptr) --awaited_;
  transport_.parcels_.give_back(parcel);
  callback();
}

// Receiving

// `receiver` is null outside a poll.
void Circuit::accept(const Head& head, std::span<const std::byte> body, Loan loan, Receiver* receiver) {
  if (ended_at_) [[unlikely]]
    return;
  if (head.number == after(frames_delivered_) && receiver != nullptr && identify()) [[likely]] {
    deliver(head, body, loan, *receiver);
    if (!early_.empty()) deliver_early(*receiver);
    return;
  }
  early_.emplace(head.number, Early{head, {body.begin(), body.end()}, loan});
  transport_.attend(*this);
}

void Circuit::deliver_early(Receiver& receiver) {
  while (const auto next = early_.extract(after(frames_delivered_)))
    deliver(next.mapped().head, next.mapped().body, next.mapped().loan, receiver);
}

void Circuit::deliver(const Head& head, std::span<const std::byte> body, Loan loan, Receiver& receiver) {
  if (std::exchange(frames_delivered_, head.number) == 0 && link_) link_->note_contact();
  credit_received_ = head.credit;
  switch (head.purpose) {
    case Purpose::recall: return on_recall(static_cast<LoanId>(head.header.context));
    case Purpose::returned: return on_returned(static_cast<LoanId>(head.header.context));
    case Purpose::credit: return;
    case Purpose::farewell:
    case Purpose::noted: return on_last_word(head.purpose);
    case Purpose::packet:
    case Purpose::tail:
    case Purpose::packet_with_key: break;
  }
  weight_delivered_ += weight(body.size());
  owes_last_word_ = awaits_last_word_ = true;
  if (std::exchange(has_left_, false)) process(*id_).has_said_farewell = false;
  if (loan != Loan::none || head.purpose == Purpose::packet_with_key) body = borrow(head, body, loan);
  if (head.bytes_to_come != 0) on_opening(head, body.size(), receiver);
  receiver.receive(*id_, {head.kind, head.header, body});
  if (tail_room_.data() != nullptr) transport_.spare_tail_room_ = std::exchange(tail_room_, {});
  if (weight_delivered_ - credit_given_ >= window / 2) send_word(Purpose::credit);
}

// A guest may send before this process has heard of it.
bool Circuit::identify() {
  if (!id_) id_ = find_by_name(name_);
  return id_.has_value();
}

}  // namespace skua::transport::network
