#include "mpi/diagnosis/description.hpp"

#include <algorithm>

#include "mpi/base/symbols.hpp"
#include "mpi/check/report.hpp"
#include "mpi/core/generalized_request.hpp"
#include "mpi/core/runtime.hpp"
#include "mpi/p2p/partitioned_request.hpp"

namespace skua::diagnosis {
namespace {

// An entry point's body is a function whose name holds the call's, as in run_MPI_Recv.cold.
std::string_view call_in(std::string_view symbol) {
  const std::size_t start = symbol.starts_with("_Z") ? std::string_view::npos : symbol.find("MPI");
  return start != std::string_view::npos ? symbol.substr(start, symbol.find('.') - start) : "";
}

std::string describe_call() {
  const Symbols& symbols = Symbols::shared();
  CallStack stack;
  stack.capture();
  std::string_view call;
  std::string_view outermost = "a call";
  for (const std::uintptr_t address : stack.calls()) {
    if (!Module::of(address).is_part_of_mpi())
      return concat(call.empty() ? outermost : call, " at ", symbols.place_of(address));
    if (call.empty()) call = call_in(symbols.symbol_at(address));
    if (const std::string_view exported = exported_name_at(address); !exported.empty()) outermost = exported;
  }
  return std::string(call.empty() ? outermost : call);
}

std::string describe_peer(const Communicator& comm, int rank) {
  if (rank == any_source) return "any rank";
  const ProcessId process = comm.remote_group().process(rank);
  if (process >= runtime::job().size) return concat("rank ", rank, " (of another job)");
  return process == rank ? concat("rank ", rank) : concat("rank ", rank, " (world rank ", process, ')');
}

std::string describe_envelope(const Communicator& comm, int peer, int tag) {
  return concat(describe_peer(comm, peer), " with ", tag == any_tag ? "any tag" : concat("tag ", tag), " on ",
                check::describe(comm));
}

std::string describe_members(const Communicator& comm) { return "other ranks of " + check::describe(comm); }

std::string describe_send(const p2p::SendRequest& send) {
  const Communicator& comm = send.port().health().communicator();
  return concat("the receive of ", send.buffer.bytes(), " bytes by ",
                describe_envelope(comm, comm.remote_group().rank_of(send.peer.id), send.header.tag));
}

bool is_users(const p2p::Transfer* transfer) {
  return transfer != nullptr &&
         transfer->port().context() == transfer->port().health().communicator().context(Traffic::user);
}

bool is_generalized(const Request* request) {
  return dynamic_cast<const GeneralizedRequest*>(request) != nullptr;
}

std::string describe_request(const Request& request) {
  if (const auto* send = dynamic_cast<const p2p::SendRequest*>(&request); is_users(send))
    return describe_send(*send);
  if (const auto* receive = dynamic_cast<const p2p::ReceiveRequest*>(&request); is_users(receive)) {
    return "a message from " + describe_envelope(receive->port().health().communicator(),
                                                 receive->selector.source, receive->selector.tag);
  }
  if (is_generalized(&request)) return "MPI_Grequest_complete";
  if (request.communicator() == nullptr) return "a request";
  if (dynamic_cast<const p2p::PartitionedRequest*>(&request) != nullptr)
    return "partitions on " + check::describe(*request.communicator());
  return describe_members(*request.communicator());
}

std::string describe_any(std::span<Request* const> requests) {
  constexpr int most_shown = 3;
  std::string text;
  int pending = 0;
  for (const Request* request : requests) {
    if (request == nullptr || !request->is_active() || ++pending > most_shown) continue;
    text += concat(text.empty() ? "" : ", or ", describe_request(*request));
  }
  return pending > most_shown ? concat(text, ", or ", pending - most_shown, " more") : text;
}

std::string describe_subject(const Stall& stall) {
  const Awaited& awaited = stall.awaited;
  if (awaited.comes_from_outside) return "another job";
  if (awaited.request != nullptr) return describe_request(*awaited.request);
  if (!awaited.requests.empty()) return describe_any(awaited.requests);
  if (awaited.comm != nullptr)
    return "a message from " + describe_envelope(*awaited.comm, awaited.source, awaited.tag);
  return stall.scope != nullptr ? describe_members(stall.scope->communicator()) : "other ranks";
}

}  // namespace

std::string describe(const Stall& stall) {
  std::string text = concat(describe_call(), " waits for ", describe_subject(stall));
  // A communicator's name may hold anything.
  std::ranges::replace_if(text, [](unsigned char character) { return character < ' '; }, ' ');
  return text;
}

bool is_for_program(const Awaited& awaited) {
  return is_generalized(awaited.request) || std::ranges::any_of(awaited.requests, is_generalized);
}

}  // namespace skua::diagnosis
