#include "transport/network/network_transport.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "transport/faults.hpp"
#include "transport/processes.hpp"

namespace skua::transport::network {
namespace {

// Most links break because a rank has died. The launcher knows why, and ends the job within this time.
constexpr std::chrono::seconds time_for_launcher(5);
constexpr std::chrono::milliseconds patience_in_parting(200);

// A network has no memory to copy from without packets. Its loans are for callers that know of circuits.
class NetworkEndpoint final : public Endpoint {
 public:
  explicit NetworkEndpoint(Circuit& circuit) : circuit_(circuit) {}

  std::size_t payload_limit() const override { return circuit_.abilities().frame_limit; }
  std::size_t eager_limit() const override { return circuit_.abilities().eager_limit; }
  std::byte* reserve(std::size_t bytes) override { return circuit_.reserve(bytes); }
  void commit(PacketKind kind, Header header, std::size_t) override { circuit_.commit(kind, header); }
  RemoteMemory expose(const std::byte*, std::size_t, bool) override { return {}; }
  void promise_to_poll() override {}
  bool prefers_packets(const RemoteMemory&, std::size_t) override { return true; }
  bool copy(Direction, const RemoteMemory&, std::span<std::byte>) override { return false; }
  // NetworkTransport::part() sees to that.
  bool is_flushed() const override { return true; }

 private:
  Circuit& circuit_;
};

}  // namespace

NetworkTransport::NetworkTransport(Worker& worker, int lane)
    : worker_(worker),
      abilities_(worker.abilities()),
      lane_(lane),
      own_name_(this_process().name()),
      parcels_(worker) {
  worker.report_to(*this);
}

std::unique_ptr<Endpoint> NetworkTransport::connect(ProcessId id) {
  return std::make_unique<NetworkEndpoint>(circuit_to(id));
}

Circuit& NetworkTransport::circuit_to(ProcessId id) {
  Circuit& circuit = circuit_named(name_of(id));
  circuit.id_ = id;
  return circuit;
}

Circuit& NetworkTransport::circuit_named(std::uint64_t name) {
  if (recent_ == nullptr || recent_->name_ != name)
    recent_ = &circuits_.try_emplace(name, *this, name).first->second;
  return *recent_;
}

bool NetworkTransport::abandon(ProcessId id) { return shares_memory_with(id) || circuit_to(id).abandon(); }

bool NetworkTransport::forget(ProcessId id) {
  const auto found = circuits_.find(name_of(id));
  if (found == circuits_.end()) return true;
  Circuit& circuit = found->second;
  if (circuit.under_way_ != 0 || !circuit.early_.empty()) return false;
  circuit.id_.reset();
  if (circuit.failure_.empty()) return true;
  // Its process has ended for good.
  std::erase(attended_, &circuit);
  std::erase_if(broken_, [&](const auto& entry) { return entry.first == &circuit; });
  recent_ = nullptr;
  circuits_.erase(found);
  return true;
}

std::unique_ptr<Registration> NetworkTransport::register_memory(const Memory& memory) {
  std::unique_ptr<Registration> registration = worker_.register_memory(memory, true);
  if (registration) return registration;
  fail(ErrorClass::no_mem, "cannot register ", memory.bytes, " bytes with ", worker_.description(), ": ",
       worker_.failure());
}

void NetworkTransport::ask_for_tails(Receiver& receiver) {
  for (const Head& opening : openings_) circuit_named(opening.sender).ask_for_tail(opening, receiver);
  openings_.clear();
}

bool NetworkTransport::do_chores(Receiver& receiver) {
  bool moved = false;
  if (escaped_) [[unlikely]]
    std::rethrow_exception(std::exchange(escaped_, nullptr));
  if (!attended_.empty()) [[unlikely]]
    moved |= attend_to_all(receiver);
  if (!finished_.empty() || !callbacks_.empty()) moved |= finish_all();
  if (!broken_.empty()) [[unlikely]]
    judge_breaks();
  return moved;
}

// Each of these loops may add to its list.
bool NetworkTransport::finish_all() {
  // NOLINTBEGIN(modernize-loop-convert)
  for (std::size_t index = 0; index < finished_.size(); ++index)
    finished_[index]->circuit->finish(*finished_[index]);
  finished_.clear();
  for (std::size_t index = 0; index < callbacks_.size(); ++index) Callback{callbacks_[index]}();
  // NOLINTEND(modernize-loop-convert)
  callbacks_.clear();
  return true;
}

bool NetworkTransport::attend_to_all(Receiver& receiver) {
  bool moved = false;
  for (std::size_t index = 0; index < attended_.size();) {
    Circuit& circuit = *attended_[index];
    if (circuit.identify()) circuit.deliver_early(receiver);
    moved |= circuit.dispatch_queued();
    circuit.needs_attention_ =
        circuit.failure_.empty() && !(circuit.queued_.empty() && circuit.early_.empty());
    if (circuit.needs_attention_) {
      ++index;
    } else {
      attended_[index] = attended_.back();
      attended_.pop_back();
    }
  }
  return moved;
}

void NetworkTransport::attend(Circuit& circuit) {
  if (!std::exchange(circuit.needs_attention_, true)) attended_.push_back(&circuit);
}

void NetworkTransport::count(const Memory& memory, bool is_sent) {
  if (is_sent) bytes_sent_ += memory.bytes;
  if (!memory.is_on_host()) device_bytes_ += memory.bytes;
}

void NetworkTransport::on_frame(std::span<const std::byte> head, std::span<const std::byte> body,
                                Loan loan) noexcept try {
  Head decoded{};
  if (head.size() != sizeof decoded) return;
  std::memcpy(&decoded, head.data(), sizeof decoded);
  circuit_named(decoded.sender).accept(decoded, body, loan, receiver_);
} catch (...) {
  if (!escaped_) escaped_ = std::current_exception();
}

// A failed operation is never finished: either nobody waits for it, or the job is about to end, or
// the circuit is about to be abandoned.
void NetworkTransport::on_finished(Operation& operation, const char* failure) noexcept {
  auto& parcel = static_cast<Parcel&>(operation);
  Circuit& circuit = *parcel.circuit;
  if (&parcel == circuit.tail_) {
    circuit.tail_ = nullptr;
    if (failure == nullptr)
      on_frame(std::as_bytes(std::span(&parcel.head, 1)), {parcel.apart.address, parcel.apart.bytes},
               Loan::none);
  }
  if (failure != nullptr) {
    circuit.failed_.push_back(&parcel);
    return circuit.break_off(failure);
  }
  if (parcel.errand == Parcel::Errand::send) return circuit.on_departed(parcel);
  finished_.push_back(&parcel);
}

void NetworkTransport::on_broken(void* link_owner, const char* failure) noexcept {
  static_cast<Circuit*>(link_owner)->break_off(failure);
}

void NetworkTransport::on_broken_off(Circuit& circuit) { broken_.emplace_back(&circuit, Clock::now()); }

void NetworkTransport::judge_breaks() {
  const Clock::time_point now = Clock::now();
  if (now < next_judgement_) return;
  next_judgement_ = now + std::chrono::seconds(1);
  // A job that goes on without a silent host has to wait until mpirun has given up on that.
  const std::chrono::seconds silence(faults::are_tolerated ? *parameters().launcher_host_timeout : 0);
  std::erase_if(broken_, [](const auto& entry) { return entry.first->is_abandoned_; });
  for (const auto& [circuit, since] : broken_) {
    if (faults::has_ended(circuit->name_)) continue;
    if (now - since < time_for_launcher + silence || !circuit->is_missed()) continue;
    fail(ErrorClass::other, "lost the connection to ", describe(circuit->id_.value()), " through ",
         worker_.description(), ": ", circuit->has_left_ ? "it has called MPI_Finalize" : circuit->failure_);
  }
}

bool NetworkTransport::part(bool is_job_over) {
  const Clock::time_point now = Clock::now();
  if (!parting_since_) parting_since_ = now;
  bool has_parted = true;
  for (auto& [name, circuit] : circuits_)
    has_parted &= circuit.part(now - *parting_since_ > patience_in_parting, is_job_over);
  if (has_parted) parting_since_.reset();
  return has_parted;
}

}  // namespace skua::transport::network
