// How a circuit ends. A process that closes a connection with packets in flight may lose them, so it says
// farewell and waits for the other's last word. A link that breaks before that word is a failure.

#include <utility>

#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::transport::network {

void Circuit::on_last_word(Purpose purpose) {
  awaits_last_word_ = false;
  if (purpose == Purpose::noted) return;
  has_left_ = true;
  process(id_.value()).has_said_farewell = true;
  if (std::exchange(owes_last_word_, false)) send_word(Purpose::noted);
}

// True once this process may end. The other may be busy for long, or have gone without the network saying so.
bool Circuit::part(bool is_out_of_patience, bool is_job_over) {
  if (!failure_.empty() || !id_) return true;
  if (std::exchange(owes_last_word_, false)) send_word(Purpose::farewell);
  if (!is_out_of_patience) return under_way_ == 0 && !awaits_last_word_;
  if (has_left_ || !awaits_last_word_) return true;
  const Process& other = process(*id_);
  if (is_job_over && !other.is_guest()) return true;
  // A few packets that have left are in its buffers by now, and draw no answer that could reset the
  // connection.
  constexpr std::uint32_t surely_buffered = 4;
  const bool have_left = other.is_connected() ? under_way_ == 0 : awaited_ == 0;
  return have_left && weight_sent_ - credit_received_ <= surely_buffered;
}

void Circuit::break_off(const char* failure) {
  if (!failure_.empty()) return;
  failure_ = failure;
  transport_.on_broken_off(*this);
}

// Whether the break may have lost something. A guest may end as it likes once nothing connects it to us.
bool Circuit::is_missed() const {
  return id_ && (awaited_ != 0 || !lent_.empty() ||
                 (awaits_last_word_ && !has_left_ && process(*id_).is_connected()));
}

// True once the library is done with the program's memory. Not every library gives all of it back, but after
// a while nothing more can come from a process that has ended.
bool Circuit::abandon() {
  constexpr std::chrono::seconds patience(1);
  const auto now = std::chrono::steady_clock::now();
  if (!ended_at_) {
    ended_at_ = now;
    break_off("it has ended");
    link_.reset();
    if (tail_ != nullptr) transport_.worker_.forgo_tail(*tail_);
  }
  failed_.insert(failed_.end(), queued_.begin(), queued_.end());
  queued_.clear();
  std::ptrdiff_t with_library = under_way_ - std::ssize(failed_);
  for (const Parcel* frame = departing_.first(); frame != nullptr; frame = frame->next)
    with_library -= frame->has_departed ? 1 : 0;
  if (with_library > 0 && now - *ended_at_ < patience) return false;
  is_abandoned_ = true;
  early_.clear();
  for (auto& [loan, lent] : lent_) lent.registration.reset();
  for (Parcel* parcel : std::exchange(failed_, {}))
    parcel->errand == Parcel::Errand::send ? on_departed(*parcel) : finish(*parcel);
  return true;
}

}  // namespace skua::transport::network
