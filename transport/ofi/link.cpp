#include "transport/ofi/link.hpp"

#include <rdma/fi_tagged.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace skua::transport::ofi {
namespace {

// By AtomicOperator. The last one compares.
constexpr std::array operators{FI_SUM, FI_ATOMIC_WRITE, FI_CSWAP};

struct OfiKey final : RemoteKey {
  ~OfiKey() override {
    if (mapped_in != nullptr) fi_mr_unmap_key(mapped_in, head.key);
  }

  static fi_rma_iov range(RemoteAddress at, std::size_t bytes) {
    const KeyHead& head = static_cast<const OfiKey*>(at.key)->head;
    return {at.address - head.origin, bytes, head.key};
  }

  KeyHead head{};
  fid_domain* mapped_in = nullptr;
};

}  // namespace

bool OfiLink::has_atomics(const Station& station) {
  const auto is_valid = [&](fi_op op) {
    const auto ask = op == FI_CSWAP ? fi_compare_atomicvalid : fi_fetch_atomicvalid;
    std::size_t count = 0;
    return ask(station.endpoint(), FI_UINT32, op, &count) == 0 &&
           ask(station.endpoint(), FI_UINT64, op, &count) == 0;
  };
  return (station.info().caps & FI_ATOMIC) != 0 && std::ranges::all_of(operators, is_valid);
}

Outcome OfiLink::send(const Frame& frame, Operation& operation) noexcept {
  if (try_send(frame.head, frame.body)) return Outcome::done;
  Posted& posted = Posted::begin(operation);
  posted.pieces[0] = {const_cast<std::byte*>(frame.head.data()),
                      frame.head.size() + (frame.is_apart ? 0 : frame.body.size())};
  posted.pieces[1] = {const_cast<std::byte*>(frame.body.data()), frame.body.size()};
  posted.descriptors[0] = Region::descriptor_of(frame.registration);
  posted.descriptors[1] = nullptr;
  return station_.outcome(fi_sendv(endpoint_, posted.pieces, posted.descriptors, frame.is_apart ? 2 : 1,
                                   address_, &posted.context),
                          "fi_sendv");
}

bool OfiLink::try_send(std::span<const std::byte> head, std::span<const std::byte> body) noexcept {
  std::array<std::byte, longest_injection> frame;
  const std::size_t bytes = head.size() + body.size();
  if (bytes > std::min(frame.size(), station_.info().tx_attr->inject_size)) return false;
  std::ranges::copy(body, std::ranges::copy(head, frame.data()).out);
  return fi_inject(endpoint_, frame.data(), bytes, address_) == 0;
}

Outcome OfiLink::send_tail(std::uint64_t tag, const Memory& from, Operation& operation) noexcept {
  return station_.outcome(fi_tsend(endpoint_, from.address, from.bytes, nullptr, address_, tag,
                                   &Posted::begin(operation).context),
                          "fi_tsend");
}

std::unique_ptr<RemoteKey> OfiLink::import_key(std::string_view key) noexcept {
  auto imported = std::make_unique<OfiKey>();
  KeyHead& head = imported->head;
  std::memcpy(&head, key.data(), sizeof head);
  if (!station_.demands(FI_MR_RAW)) return imported;
  std::string raw(key.substr(sizeof head));
  const int status = fi_mr_map_raw(station_.domain(), head.raw_base,
                                   reinterpret_cast<std::uint8_t*>(raw.data()), raw.size(), &head.key, 0);
  if (!station_.succeeds(status, "fi_mr_map_raw")) return nullptr;
  imported->mapped_in = station_.domain();
  return imported;
}

Outcome OfiLink::read(const Memory& into, const Registration* registration, RemoteAddress from,
                      Operation& operation) noexcept {
  return transfer(fi_readmsg, FI_COMPLETION, into, registration, from, operation);
}

Outcome OfiLink::write(const Memory& from, const Registration* registration, RemoteAddress to,
                       Operation& operation) noexcept {
  return transfer(fi_writemsg, FI_COMPLETION | FI_DELIVERY_COMPLETE, from, registration, to, operation);
}

Outcome OfiLink::transfer(Transfer call, std::uint64_t flags, const Memory& local,
                          const Registration* registration, RemoteAddress remote, Operation& operation) {
  std::unique_ptr<Region> temporary;
  if (registration == nullptr && station_.needs_registration(local)) {
    temporary = station_.register_memory(local, false);
    if (!temporary) return Outcome::failed;
    registration = temporary.get();
  }
  Posted& posted = Posted::begin(operation);
  posted.pieces[0] = {local.address, local.bytes};
  posted.descriptors[0] = Region::descriptor_of(registration);
  posted.remote = OfiKey::range(remote, local.bytes);
  const fi_msg_rma message{posted.pieces,  posted.descriptors, 1, address_, &posted.remote, 1,
                           &posted.context};
  const Outcome result = station_.outcome(call(endpoint_, &message, flags), "a read or write");
  if (result == Outcome::posted) posted.temporary = temporary.release();
  return result;
}

Outcome OfiLink::update(Atomic& atomic, const Registration& registration, RemoteAddress at,
                        Operation& operation) noexcept {
  void* context = &Posted::begin(operation).context;
  void* descriptor = Region::descriptor_of(&registration);
  const fi_rma_iov target = OfiKey::range(at, atomic.bytes);
  const fi_datatype type = atomic.bytes == 4 ? FI_UINT32 : FI_UINT64;
  const fi_op op = operators[static_cast<std::size_t>(atomic.op)];
  return station_.outcome(
      op == FI_CSWAP
          ? fi_compare_atomic(endpoint_, atomic.operand, 1, descriptor, atomic.compare, descriptor,
                              atomic.result, descriptor, address_, target.addr, target.key, type, op, context)
          : fi_fetch_atomic(endpoint_, atomic.operand, 1, descriptor, atomic.result, descriptor, address_,
                            target.addr, target.key, type, op, context),
      "an atomic");
}

}  // namespace skua::transport::ofi
