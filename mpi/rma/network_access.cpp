#include "mpi/rma/network_access.hpp"

#include <algorithm>

#include "mpi/base/parameters.hpp"
#include "mpi/comm/texts.hpp"
#include "mpi/datatype/runs.hpp"
#include "mpi/p2p/engine.hpp"
#include "mpi/p2p/native_memory.hpp"
#include "transport/network/network_transport.hpp"
#include "transport/processes.hpp"

namespace skua::rma {
namespace {

using transport::network::Atomic;
using transport::network::AtomicOperator;
using transport::network::Callback;
using transport::network::Circuit;
using transport::network::NetworkTransport;

// What each rank says before its key.
constexpr char allows_atomics = 'y';
constexpr char forbids_atomics = 'n';

NetworkTransport* network_of(const Communicator& comm) { return p2p::Engine::of(comm.lane()).network(); }

// Null if the memory will be reached by messages, as when too much is pinned already.
std::unique_ptr<transport::network::Registration> try_to_register(NetworkTransport& network,
                                                                  const Buffer& own) try {
  auto memory =
      p2p::in_place(network.abilities(), own, 0, std::min(own.bytes(), network.abilities().transfer_limit));
  if (!memory || own.bytes() == 0 || !*parameters().network_rma) return nullptr;
  memory->bytes = own.bytes();
  return network.register_memory(*memory);
} catch (const Error&) {
  return nullptr;
}

// Nothing if it takes a loop of comparisons.
std::optional<AtomicOperator> native_operator(const Operation& operation) {
  if (operation.compares()) return AtomicOperator::compare_and_swap;
  switch (operation.action.op) {
    case Operator::replace: return AtomicOperator::swap;
    case Operator::no_op: return AtomicOperator::add;  // of 0
    case Operator::sum:
      return operation.action.primitive <= Primitive::uint64 ? std::optional(AtomicOperator::add)
                                                             : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace

// An operation that the network has. It deletes itself.
struct NetworkAccess::Errand {
  static Callback begin(Target& target, bool holds_buffer, bool is_update, Request* request) {
    ++target.unfinished;
    target.holding += holds_buffer ? 1 : 0;
    target.updates += is_update ? 1 : 0;
    return Callback::to<end>(*new Errand{target, holds_buffer, is_update, request});
  }

  static void end(Errand& errand) {
    --errand.target.unfinished;
    errand.target.holding -= errand.holds_buffer ? 1 : 0;
    errand.target.updates -= errand.is_update ? 1 : 0;
    if (errand.request != nullptr) errand.request->complete();
    delete &errand;
  }

  Target& target;
  bool holds_buffer;
  bool is_update;
  Request* request;
};

std::unique_ptr<NetworkAccess> NetworkAccess::open(Communicator& comm, const Buffer& own,
                                                   bool wants_atomics) {
  if (std::ranges::all_of(comm.group().members(), transport::shares_memory_with)) return nullptr;
  // After a failure each rank frees the window by itself, and messages alone can be dropped at any time.
  if (faults::are_tolerated) return nullptr;
  auto access = std::make_unique<NetworkAccess>(comm);
  NetworkTransport& network = *network_of(comm);
  std::string offer;
  {
    const Guard guard(comm.lane().mutex);
    access->registration_ = try_to_register(network, own);
    const bool is_reachable = own.bytes() == 0 || (access->registration_ && own.device == nullptr);
    offer =
        wants_atomics && is_reachable && network.abilities().has_atomics ? allows_atomics : forbids_atomics;
    if (access->registration_) offer += access->registration_->key();
  }
  access->keys_ = comm::gather_texts(offer, comm);
  access->has_atomics_ =
      std::ranges::all_of(access->keys_, [](const auto& key) { return key[0] == allows_atomics; });
  for (std::string& key : access->keys_) key.erase(0, 1);
  return access;
}

NetworkAccess::Target& NetworkAccess::target_at(int rank) {
  Target& target = targets_[rank];
  if (!target.key) {
    target.circuit = &network_of(comm_)->circuit_to(comm_.group().process(rank));
    target.key = target.circuit->import_key(keys_[rank]);
  }
  return target;
}

bool NetworkAccess::try_submit(int rank, const Operation& operation, const Buffer& target, Request* request) {
  if (keys_[rank].empty()) return false;
  if (!operation.action.is_atomic)
    return target.is_dense() && try_to_copy(target_at(rank), operation, target, request);

  // Every access to one element comes to the same answer here.
  const std::size_t size = operation.action.primitive_size;
  if (!has_atomics_ || (size != 4 && size != 8)) return false;
  bool is_aligned = true;
  for_each_run(*target.type, 0, operation.bytes, [&](Displacement offset, std::size_t length) {
    is_aligned &= (number_of(target.address) + offset) % size == 0 && length % size == 0;
  });
  if (!is_aligned) return false;
  update_all(target_at(rank), operation, target);
  if (request == nullptr) return true;
  flush_locally(rank);
  request->complete();
  return true;
}

bool NetworkAccess::try_to_copy(Target& target, const Operation& operation, const Buffer& remote,
                                Request* request) {
  Circuit& circuit = *target.circuit;
  const bool writes = operation.action.writes();
  const auto local =
      p2p::in_place(circuit.abilities(), writes ? operation.origin : operation.result, 0, operation.bytes);
  if (!local) return false;
  comm_.lane().wait_until([&] { return circuit.has_room(); });
  const transport::network::RemoteAddress address{target.key.get(), number_of(remote.data())};
  if (writes) {
    target.is_unflushed = true;
    circuit.write(*local, address, Errand::begin(target, !Circuit::is_short(*local), false, request));
  } else {
    circuit.read(*local, address, Errand::begin(target, true, false, request));
  }
  return true;
}

void NetworkAccess::update_all(Target& target, const Operation& operation, const Buffer& remote) {
  // The network keeps no order, and accumulates must.
  comm_.lane().wait_until([&] { return target.updates == 0; });
  std::size_t packed = 0;
  for_each_run(*remote.type, 0, operation.bytes, [&](Displacement offset, std::size_t length) {
    for (std::size_t done = 0; done < length; done += operation.action.primitive_size)
      update(target, operation, packed + done, number_of(remote.address) + offset + done);
    packed += length;
  });
}

// `offset` is the element's place in the packed buffers.
void NetworkAccess::update(Target& target, const Operation& operation, std::size_t offset,
                           std::uint64_t address) {
  const std::uint8_t size = operation.action.primitive_size;
  const std::optional<AtomicOperator> native = native_operator(operation);
  Atomic atomic{.op = native.value_or(AtomicOperator::compare_and_swap), .bytes = size};
  if (operation.action.writes()) pack(operation.origin, offset, {atomic.operand, size});
  if (operation.compares()) pack(operation.compare, 0, {atomic.compare, size});
  if (native && (!operation.fetches() || operation.result.is_plain()))
    return start_update(target, atomic, address,
                        operation.fetches() ? operation.result.data() + offset : nullptr);

  // The first guess is that the element is 0.
  const Atomic asked = atomic;
  std::byte found[sizeof atomic.result];
  for (;; std::memcpy(atomic.compare, found, size)) {
    if (!native) kernel_of(operation.action)(asked.operand, atomic.compare, atomic.operand, size);
    start_update(target, atomic, address, found);
    comm_.lane().wait_until([&] { return target.updates == 0; });
    if (native || std::memcmp(found, atomic.compare, size) == 0) break;
  }
  if (operation.fetches()) unpack(operation.result, offset, {found, size});
}

void NetworkAccess::start_update(Target& target, const Atomic& atomic, std::uint64_t address,
                                 std::byte* result) {
  comm_.lane().wait_until([&] { return target.circuit->has_room(); });
  target.circuit->update(atomic, result, {target.key.get(), address},
                         Errand::begin(target, result != nullptr, true, nullptr));
}

template <class Visit>
void NetworkAccess::for_each_target(int rank, Visit visit) {
  const auto [first, last] =
      rank == any_source ? std::pair(targets_.begin(), targets_.end()) : targets_.equal_range(rank);
  for (auto entry = first; entry != last && (rank == any_source || entry->first == rank); ++entry)
    visit(entry->second);
}

bool NetworkAccess::is_ahead_of(int rank) const {
  const auto found = targets_.find(rank);
  return found != targets_.end() && (found->second.unfinished != 0 || found->second.is_unflushed);
}

void NetworkAccess::flush(int rank) {
  const auto await = [&](Target& target) { comm_.lane().wait_until([&] { return target.unfinished == 0; }); };
  for_each_target(rank, [&](Target& target) {
    await(target);
    if (std::exchange(target.is_unflushed, false))
      target.circuit->flush(Errand::begin(target, false, false, nullptr));
  });
  for_each_target(rank, await);
}

void NetworkAccess::flush_locally(int rank) {
  for_each_target(rank,
                  [&](Target& target) { comm_.lane().wait_until([&] { return target.holding == 0; }); });
}

}  // namespace skua::rma
