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
  if (!std::exchange(owes_last_word_, false)) return;
  send_word(Purpose::noted);
  needs_final_flush_ = true;
}

// True once this process may end. Not every network reports that the other has gone, so when patience is out,
// either its last word or the departure of all that was sent will do.
bool Circuit::part(bool is_out_of_patience) {
  if (!failure_.empty()) return true;
  if (std::exchange(owes_last_word_, false)) {
    send_word(Purpose::farewell);
    needs_final_flush_ = true;
  }
  if (under_way_ == 0 && std::exchange(needs_final_flush_, false)) flush({});
  const bool has_departed = under_way_ == 0 && !needs_final_flush_;
  return is_out_of_patience ? has_departed || has_left_ || !awaits_last_word_
                            : has_departed && !awaits_last_word_;
}

void Circuit::break_off(const char* failure) {
  if (!failure_.empty()) return;
  failure_ = failure;
  transport_.on_broken_off(*this);
}

// Whether the break may have lost something. A guest may end as it likes once nothing connects it to us.
bool Circuit::is_missed() const {
  return id_ && (awaited_ != 0 || !lent_.empty() || (awaits_last_word_ && !has_left_ && is_held(*id_)));
}

}  // namespace skua::transport::network
