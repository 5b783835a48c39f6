// Large data stays with its owner, who lends it along with a packet. The library's own rendezvous does that
// if it has one. Otherwise the packet ends in a key, the borrower reads, and then says that it has.

#include <cstring>
#include <utility>

#include "mpi/base/bundle.hpp"
#include "mpi/base/error.hpp"
#include "transport/network/network_transport.hpp"

namespace skua::transport::network {
namespace {

// Follows the key.
struct Trailer {
  std::uint64_t address;
  std::uint64_t key_bytes;
};

}  // namespace

void Circuit::commit_with_loan(PacketKind kind, const Header& header, const Memory& data, Callback returned) {
  Parcel& parcel = *std::exchange(reserved_, nullptr);
  Lent& lent = lent_[next_loan()];
  lent.returned = returned;
  transport_.count(data, true);
  if (abilities_.has_loans) {
    parcel.errand = Parcel::Errand::lend;
    parcel.apart = data;
    return send_packet(parcel, next_head(Purpose::packet, kind, header));
  }

  lent.registration = transport_.register_memory(data);
  const std::string key = lent.registration->key();
  const std::string ending =
      key + bytes_of(Trailer{reinterpret_cast<std::uintptr_t>(data.address), key.size()});
  if (parcel.body_bytes + ending.size() > Parcel::small_capacity)
    fail(ErrorClass::intern, "the network's keys have ", key.size(), " bytes, which is too many");
  std::memcpy(parcel.body().data() + parcel.body_bytes, ending.data(), ending.size());
  parcel.body_bytes += ending.size();
  send_packet(parcel, next_head(Purpose::packet_with_key, kind, header));
}

void Circuit::recall(LoanId loan) {
  lent_.erase(loan);
  send_word(Purpose::recall, loan);
}

void Circuit::on_returned(LoanId loan) {
  auto lent = lent_.extract(loan);
  if (!lent) return;  // it has been recalled
  lent.mapped().registration.reset();
  transport_.call_later(lent.mapped().returned);
}

// Returns the packet's payload.
std::span<const std::byte> Circuit::borrow(const Head& head, std::span<const std::byte> body, Loan loan) {
  Borrowed& borrowed = borrowed_[head.number];
  borrowed.loan = loan;
  if (loan != Loan::none) return body;
  Trailer trailer{};
  std::memcpy(&trailer, body.last(sizeof trailer).data(), sizeof trailer);
  const std::span payload = body.first(body.size() - sizeof trailer - trailer.key_bytes);
  borrowed.key.assign(reinterpret_cast<const char*>(payload.data() + payload.size()), trailer.key_bytes);
  borrowed.address = trailer.address;
  return payload;
}

void Circuit::fetch(LoanId loan, const Memory& into, Callback fetched) {
  Parcel& parcel = take_parcel(Parcel::Errand::fetch, 0, fetched);
  parcel.apart = into;
  parcel.loan = loan;
  transport_.count(into, false);
  dispatch(parcel);
}

void Circuit::on_fetched(LoanId loan) {
  borrowed_.erase(loan);
  if (!abilities_.has_loans) send_word(Purpose::returned, loan);
}

// This process has told the owner that it will not fetch, so it has a link.
void Circuit::on_recall(LoanId loan) {
  const auto borrowed = borrowed_.extract(loan);
  if (borrowed && borrowed.mapped().loan != Loan::none) link().decline(borrowed.mapped().loan);
}

}  // namespace skua::transport::network
