#include "mpi/check/messages.hpp"

#include <bit>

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

const p2p::Label& make_label(const Buffer& message) {
  thread_local struct {
    const Origin* origin;
    // Null for a derived type, whose address may become another's.
    const Datatype* type;
    Count count;
    p2p::Label label;
  } last{};
  const Origin& origin = Origin::of(*UserCall::current());
  if (last.origin != &origin || last.type != message.type || last.count != message.count) {
    last = {&origin, message.type->is_predefined() ? message.type : nullptr, message.count,
            std::bit_cast<p2p::Label>(LabelText{origin, Signature(message)})};
  }
  return last.label;
}

void compare_label(const p2p::Label& label, const p2p::Selector& message, const Buffer& receive) {
  // A message that is only too long is MPI_ERR_TRUNCATE, which the program may handle.
  if (receive.count == 0) return;
  const Signature signature = std::bit_cast<LabelText>(label).signature;
  if (signature.has_only_elements_of(*receive.type)) return;
  if (const std::optional<Topic> topic = signature.conflict_with(*receive.type))
    report_conflict(*topic, label, message.tag, receive);
}

}  // namespace skua::check
