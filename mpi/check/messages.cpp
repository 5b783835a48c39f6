#include "mpi/check/messages.hpp"

#include <bit>
#include <cstddef>
#include <cstring>

#include "mpi/check/operation.hpp"
#include "mpi/check/signature.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/requests.hpp"

namespace skua::check {
namespace {

struct LabelText {
  Origin origin;
  Signature signature;
};

Signature signature_in(const p2p::Label& label) {
  return p2p::decode<Signature>(std::span(label).subspan(offsetof(LabelText, signature)));
}

Origin origin_of(const Buffer& receive) {
  if (const std::optional<Origin> pending = Operation::writer_of(receive)) return *pending;
  UserCall* call = UserCall::current();
  if (call != nullptr && call->incoming && call->incoming->address == receive.address)
    return Origin::of(*call);
  return {.name = {"a receive"}, .rank = runtime::self()};
}

[[noreturn, gnu::cold, gnu::noinline]] void report_conflict(Topic topic, const p2p::Label& label, int tag,
                                                            const Buffer& receive) {
  const auto [origin, signature] = std::bit_cast<LabelText>(label);
  report(topic, concat("the types of a message with tag ", tag, " and of its receive differ"),
         {{origin, concat("sends ", signature.describe())},
          {origin_of(receive), concat("receives ", Signature(receive).describe())}});
}

}  // namespace

p2p::Label make_label(const Buffer& message) {
  return std::bit_cast<p2p::Label>(LabelText{Origin::of(*UserCall::current()), Signature(message)});
}

bool is_label_of(const p2p::Label& label, const Buffer& message) {
  if (std::memcmp(label.data(), &Origin::of(*UserCall::current()), sizeof(Origin)) != 0) return false;
  const Signature signature = signature_in(label);
  return signature.bytes() == message.bytes() &&
         (signature.has_only_elements_of(*message.type) || make_label(message) == label);
}

void compare_label(const p2p::Label& label, const p2p::Selector& message, const Buffer& receive) {
  // A message that is only too long is MPI_ERR_TRUNCATE, which the program may handle.
  if (receive.count == 0) return;
  const Signature signature = signature_in(label);
  if (signature.has_only_elements_of(*receive.type)) return;
  if (const std::optional<Topic> topic = signature.conflict_with(*receive.type))
    report_conflict(*topic, label, message.tag, receive);
}

}  // namespace skua::check
