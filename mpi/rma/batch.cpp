#include "mpi/rma/batch.hpp"

#include <algorithm>

#include "mpi/rma/cross_memory.hpp"

namespace skua::rma {
namespace {

// Past this, the kernel's single copy is quicker than the inbox's several.
constexpr std::size_t longest_copy = 2 * KiB;
constexpr unsigned greatest_penalty = 63;

// Puts of adjacent bytes make one put, and gets likewise.
bool continues(const Record& last, const Record& next) {
  if (last.action.is_atomic || next.action.is_atomic || last.action.op != next.action.op) return false;
  return next.target == last.target + last.bytes &&
         (next.result == nullptr || next.result == last.result + last.bytes);
}

bool hand_over(Recipient& recipient, std::span<std::byte> records, bool fetches) {
  if (recipient.inbox == nullptr) return false;
  if (recipient.batches_to_skip != 0) {
    --recipient.batches_to_skip;
    return false;
  }
  Inbox& inbox = *reinterpret_cast<Inbox*>(recipient.inbox.get());
  const Inbox::Reception reception = inbox.offer(records, recipient.updating_there, fetches);
  if (reception == Inbox::Reception::served) recipient.penalty = 0;
  if (reception == Inbox::Reception::ignored) {
    recipient.batches_to_skip =
        std::exchange(recipient.penalty, std::min(2 * recipient.penalty + 1, greatest_penalty));
    recipient.alarm->wake();
  }
  return reception == Inbox::Reception::served;
}

}  // namespace

bool Batch::suits(const Operation& operation, const Buffer& target) {
  return (operation.action.is_atomic || operation.bytes <= longest_copy) && target.is_dense() &&
         operation.origin.is_plain() && operation.result.is_plain() && operation.compare.is_plain();
}

void Batch::add(Recipient& recipient, const Operation& operation, const Buffer& target) {
  const Guard guard(mutex_);
  if (records_.size() == 0) records_ = Scratch(Inbox::capacity);
  const std::size_t piece = operation.action.whole_elements(Inbox::capacity / 2 - cache_line);
  for (std::size_t offset = 0; offset < operation.bytes; offset += piece) {
    const Record next{target.data() + offset,
                      operation.fetches() ? operation.result.data() + offset : nullptr, operation.action,
                      static_cast<std::uint16_t>(std::min(piece, operation.bytes - offset)),
                      operation.compares()};
    if (recipient_.load(std::memory_order_relaxed) != &recipient ||
        bytes_ + next.footprint() > records_.size()) {
      send();
      recipient_.store(&recipient, std::memory_order_relaxed);
    }
    std::byte* operand = append(next);
    if (next.action.writes()) move_bytes(operand, operation.origin.data() + offset, next.bytes);
    if (next.compares) move_bytes(operand + next.bytes, operation.compare.data(), next.bytes);
    fetches_ |= operation.fetches();
  }
}

// Returns where the record's data goes.
std::byte* Batch::append(const Record& record) {
  std::size_t earlier = 0;
  if (last_ != nullptr && continues(*last_, record)) {
    bytes_ -= last_->footprint();
    earlier = std::exchange(last_->bytes, last_->bytes + record.bytes);
  } else {
    last_ = new (records_.data() + bytes_) Record(record);
  }
  bytes_ += last_->footprint();
  return last_->data() + earlier;
}

void Batch::lock_and_send() {
  const Guard guard(mutex_);
  send();
}

void Batch::send() {
  const std::span records(records_.data(), std::exchange(bytes_, 0));
  const bool fetches = std::exchange(fetches_, false);
  last_ = nullptr;
  Recipient* recipient = recipient_.load(std::memory_order_relaxed);
  if (!records.empty() && !hand_over(*recipient, records, fetches)) {
    for_each_record(records, [&](Record& record) {
      const Buffer target = Buffer::of_bytes(record.target, record.bytes);
      CrossMemory memory(recipient->pid, target);
      carry_out(record.operation(), memory, *recipient->updating);
    });
    deliver_results(records);
  }
  recipient_.store(nullptr, std::memory_order_release);
}

}  // namespace skua::rma
