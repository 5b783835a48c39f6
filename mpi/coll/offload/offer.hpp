#pragma once

#include "mpi/coll/launch.hpp"
#include "mpi/coll/offload/library.hpp"

// Offers collectives to the component, and leaves what it cannot do to the library's own algorithms.
namespace skua::coll::offload {

// A collective as the component would run it. The sizes, and whether there is an offer at all, are the same
// on all ranks.
struct Offer {
  Kind kind;
  // Nothing in place, and in a broadcast off its root.
  OptionalBuffer input{};
  std::size_t in_bytes = 0;
  // Nothing on a rank that gets no result.
  OptionalBuffer output{};
  std::size_t out_bytes = 0;
  int root = 0;
  const Reducer* reducer = nullptr;
};

// A place in the order in which the program started the collectives of a slot.
class Ticket {
 public:
  explicit Ticket(Slot& slot) : slot_(&slot), number_(slot.tickets++) {}
  ~Ticket() { pass_on(); }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;

  bool is_up() const { return slot_->serving == number_; }
  void pass_on() {
    if (slot_ != nullptr) ++std::exchange(slot_, nullptr)->serving;
  }

 private:
  Slot* slot_;
  std::uint64_t number_;
};

// Sets `is_done` alike on all ranks. If it is false, nothing has been written and the ticket is still up.
Task try_to_run(const Call& call, const Offer& offer, Ticket& ticket, bool& is_done);

// A collective that falls back takes its turn for a board late. So all that use boards must queue here.
template <auto own, auto describe, class... Arguments>
Task run_either(const Call& call, const Arguments&... arguments) {
  Ticket ticket(call.series->offload);
  co_await call.until([&] { return ticket.is_up(); });
  bool is_done = false;
  const std::optional<Offer> offer = describe(call, arguments...);
  if (offer) co_await try_to_run(call, *offer, ticket, is_done);
  if (is_done) co_return;
  Task task = own(call, arguments...);
  ticket.pass_on();
  co_await task;
}

// As coll::launch, for an intracommunicator. Another job's ranks may not have the component.
template <auto own, auto describe, class... Arguments>
Request* launch(Form form, Communicator& comm, const Arguments&... arguments) {
  const bool is_offered = library != nullptr && comm.size() > 1 && comm.group().guests().empty();
  return coll::launch(form, comm, is_offered ? run_either<own, describe, Arguments...> : own, arguments...);
}

// descriptions.cpp. Each takes its algorithm's arguments.
std::optional<Offer> barrier(const Call& call);
std::optional<Offer> bcast(const Call& call, const Buffer& buffer, int root);
std::optional<Offer> allgather(const Call& call, const OptionalBuffer& send, const Blocks& receive);
std::optional<Offer> alltoall(const Call& call, const OptionalBlocks& send, const Blocks& receive);
std::optional<Offer> reduce(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                            const Reducer& reducer, int root);
std::optional<Offer> reduce_scatter(const Call& call, const OptionalBuffer& send, const Buffer& receive,
                                    const std::vector<Count>& counts, const Reducer& reducer);

}  // namespace skua::coll::offload
