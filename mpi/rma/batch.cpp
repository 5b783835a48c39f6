#include "mpi/rma/batch.hpp"

#include <algorithm>

#include "mpi/base/copy_bytes.hpp"
#include "mpi/rma/cross_memory.hpp"
#include "mpi/rma/sweep.hpp"
#include "transport/shm/copy_method.hpp"

namespace skua::rma {
namespace {

// Past this, gathering costs more than a slot of its own.
constexpr std::size_t longest_gathered = 2 * KiB;
constexpr unsigned greatest_penalty = 63;

Record record_of(const Operation& operation, std::byte* target, bool goes_past_cache = false) {
  return {target,
          operation.fetches() ? operation.result.data() : nullptr,
          operation.action,
          static_cast<std::uint16_t>(operation.bytes),
          operation.compares(),
          goes_past_cache};
}

// Puts of adjacent bytes make one put, and gets likewise.
bool continues(const Record& last, const Record& next) {
  if (last.action.is_atomic || next.action.is_atomic || last.action.op != next.action.op) return false;
  return next.target == last.target + last.bytes &&
         (next.result == nullptr || next.result == last.result + last.bytes);
}

}  // namespace

bool Batch::suits(const Operation& operation, const Buffer& target) {
  return target.is_dense() && operation.origin.is_plain() && operation.result.is_plain() &&
         operation.compare.is_plain() &&
         (operation.action.is_atomic || operation.bytes <= longest_gathered ||
          transport::shm::ring_beats_cross_memory());
}

void Batch::add(Recipient& recipient, const Operation& operation, const Buffer& target) {
  const Guard guard(mutex_);
  if (recipient_.load(std::memory_order_relaxed) != &recipient) {
    settle();
    recipient_.store(&recipient, std::memory_order_relaxed);
  }
  fetches_ |= operation.fetches();
  operation.bytes <= longest_gathered ? gather(operation, target.data()) : stream(operation, target.data());
}

void Batch::gather(const Operation& operation, std::byte* target) {
  if (gathered_.size() == 0) gathered_ = Scratch(Inbox::slot_capacity);
  const Record next = record_of(operation, target);
  if (gathered_bytes_ + next.footprint() > gathered_.size()) send_gathered();
  std::byte* operand = append(next);
  if (next.action.writes()) move_bytes(operand, operation.origin.data(), next.bytes);
  if (next.compares) move_bytes(operand + next.bytes, operation.compare.data(), next.bytes);
}

// Returns where the record's data goes.
std::byte* Batch::append(const Record& record) {
  std::size_t earlier = 0;
  if (last_ != nullptr && continues(*last_, record)) {
    gathered_bytes_ -= last_->footprint();
    earlier = std::exchange(last_->bytes, last_->bytes + record.bytes);
  } else {
    last_ = new (gathered_.data() + gathered_bytes_) Record(record);
  }
  gathered_bytes_ += last_->footprint();
  return last_->data() + earlier;
}

void Batch::send_gathered() {
  if (gathered_bytes_ == 0) return;
  const std::span records(gathered_.data(), std::exchange(gathered_bytes_, 0));
  last_ = nullptr;
  std::byte* slot = vacant_slot();
  if (slot == nullptr) return do_without_help(records);
  copy_to_shared(slot, records.data(), records.size());
  offer(records.size());
}

void Batch::stream(const Operation& operation, std::byte* target) {
  send_gathered();
  const bool goes_past_cache =
      !operation.action.is_atomic &&
      extends_long_sweep(operation.fetches() ? operation.result.data() : target, operation.bytes);
  const std::size_t most =
      operation.action.whole_elements(Inbox::slot_data / record_of(operation, target).parts());
  for (std::size_t done = 0; done < operation.bytes; done += most) {
    const std::size_t left = operation.bytes - done;
    std::byte* slot = vacant_slot();
    if (slot == nullptr) return do_without_help(operation.part(done, left), target + done);
    const Operation piece = operation.part(done, std::min(most, left));
    // The recipient is polling the slot's first line, so that is written last.
    if (piece.action.writes()) copy_to_shared(slot + sizeof(Record), piece.origin.data(), piece.bytes);
    offer((new (slot) Record(record_of(piece, target + done, goes_past_cache)))->footprint());
  }
}

void Batch::lock_and_settle() {
  const Guard guard(mutex_);
  settle();
}

void Batch::settle() {
  send_gathered();
  while (oldest_ != next_) close_oldest_offer();
  if (inbox_ != nullptr) std::exchange(inbox_, nullptr)->leave(next_);
  fetches_ = false;
  recipient_.store(nullptr, std::memory_order_release);
}

// Null if the recipient will not help, and then no offer is open.
std::byte* Batch::vacant_slot() {
  if (inbox_ == nullptr) {
    auto* inbox = reinterpret_cast<Inbox*>(recipient().inbox.get());
    if (recipient().turns_to_skip != 0) {
      --recipient().turns_to_skip;
    } else if (const auto ticket = inbox != nullptr ? inbox->enter() : std::nullopt) {
      inbox_ = inbox;
      oldest_ = next_ = *ticket;
    }
  } else if (next_ - oldest_ == Inbox::slot_count) {
    close_oldest_offer();
  }
  return inbox_ != nullptr ? inbox_->room(next_) : nullptr;
}

void Batch::offer(std::size_t bytes) { inbox_->offer(next_++, bytes, recipient().updating_there); }

void Batch::close_oldest_offer() {
  Recipient& helper = recipient();
  if (inbox_->await(oldest_, next_)) {
    if (fetches_) for_each_record(inbox_->records(oldest_), [](Record& record) { record.deliver(); });
    ++oldest_;
    helper.penalty = 0;
    return;
  }
  helper.turns_to_skip = std::exchange(helper.penalty, std::min(2 * helper.penalty + 1, greatest_penalty));
  helper.alarm->wake();
  const auto leave = [&](Inbox* inbox) { inbox->leave(next_); };
  const std::unique_ptr<Inbox, decltype(leave)> inbox(std::exchange(inbox_, nullptr), leave);
  for (Inbox::Ticket ticket = std::exchange(oldest_, next_); ticket != next_; ++ticket) {
    do_without_help(inbox->records(ticket));
  }
}

void Batch::do_without_help(std::span<std::byte> records) const {
  for_each_record(records, [&](Record& record) {
    do_without_help(record.operation(), record.target);
    record.deliver();
  });
}

void Batch::do_without_help(const Operation& operation, std::byte* target) const {
  const Buffer buffer = Buffer::of_bytes(target, operation.bytes);
  CrossMemory memory(recipient().pid, buffer);
  carry_out(operation, memory, *recipient().updating);
}

}  // namespace skua::rma
