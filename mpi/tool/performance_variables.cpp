#include "mpi/tool/performance_variables.hpp"

#include "mpi/p2p/port.hpp"

namespace skua::tool {
namespace {

using enum VariableClass;

const Gauge& posted_queue(const p2p::Matcher& queues) { return queues.posted.size(); }
const Gauge& unexpected_queue(const p2p::Matcher& queues) { return queues.unexpected.size(); }

constexpr PerformanceVariable variables[] = {
    {"p2p_posted_queue_length",
     level,
     "Receives on the communicator that wait for a message.",
     {},
     posted_queue},
    {"p2p_unexpected_queue_length",
     level,
     "Messages on the communicator that wait for a receive.",
     {},
     unexpected_queue},
    {"p2p_unexpected_messages", counter, "Messages that arrived before their receive.",
     Statistic::unexpected_messages},
    {"p2p_unexpected_bytes", level, "Memory held by messages that wait for a receive.",
     Statistic::unexpected_bytes},
    {"p2p_unexpected_bytes_peak", high_water_mark,
     "Most memory that such messages have held on one lane, which is what unexpected_limit bounds.",
     Statistic::unexpected_bytes},
    {"p2p_pauses", counter, "Times that a sender was held back because unexpected_limit was reached.",
     Statistic::pauses},
    {"p2p_eager_messages", counter, "Messages sent without waiting for their receive.",
     Statistic::eager_messages},
    {"p2p_eager_bytes", aggregate, "Bytes in those messages.", Statistic::eager_bytes},
    {"p2p_rendezvous_messages", counter, "Messages whose send waited for the receive.",
     Statistic::rendezvous_messages},
    {"p2p_rendezvous_bytes", aggregate, "Bytes in messages whose send waited for the receive.",
     Statistic::rendezvous_bytes},
    {"network_bytes", aggregate, "Bytes given to the network library to send.", Statistic::network_bytes},
    {"network_device_bytes", aggregate, "Bytes that the network took from or put in GPU memory by itself.",
     Statistic::network_device_bytes},
    {"network_rma_operations", counter, "Reads, writes and atomics that the network library carried out.",
     Statistic::network_rma_operations},
    {"network_connections", level, "Processes that this one has reached through the network, for each lane.",
     Statistic::network_connections},
    {"wait_yields", counter, "Times that a waiting call offered its CPU to other threads.",
     Statistic::yields},
    {"wait_sleeps", counter, "Times that a waiting call went to sleep.", Statistic::sleeps},
    {"comm_count", level, "Communicators that exist, with those that the library uses itself.",
     Statistic::communicators},
    {"shm_mirrored_bytes", level, "Bytes of the program's buffers that have been moved to shared memory.",
     Statistic::mirrored_bytes},
    {"coll_boards", level, "Areas of shared memory on which this rank's collectives run without messages.",
     Statistic::boards},
    {"coll_offloaded", counter, "Collectives that the coll component ran.", Statistic::offloaded_collectives},
    {"device_upload_bytes", aggregate, "Bytes copied from the host to a GPU.",
     Statistic::device_upload_bytes},
    {"device_download_bytes", aggregate, "Bytes copied from a GPU to the host.",
     Statistic::device_download_bytes},
    {"device_pack_kernels", counter, "Kernels started to pack or unpack a datatype.",
     Statistic::device_pack_kernels},
    {"device_reduction_kernels", counter, "Kernels started for reductions.",
     Statistic::device_reduction_kernels},
    {"device_imports", counter, "Allocations in another rank's GPU memory that were mapped.",
     Statistic::device_imports}};

// A thread that holds the lane's lock may be waiting for the tool's, to deliver an event.
const p2p::Matcher& queues_of(Communicator& comm) {
  struct Released {
    Released() { Lock::release(); }
    ~Released() { Lock::acquire(); }
  } const released;
  const Guard guard(comm.lane().mutex);
  return p2p::Port::of(comm).matcher();
}

}  // namespace

std::span<const PerformanceVariable> performance_variables() { return variables; }

Measurement::Measurement(const PerformanceVariable& variable, Communicator* comm)
    : variable_(variable), comm_(comm) {
  if (variable.queue != nullptr) queue_ = &variable.queue(queues_of(*comm));
  if (!variable.is_level()) reset();
}

void Measurement::start() { set_running(true); }
void Measurement::stop() { set_running(false); }

void Measurement::set_running(bool running) {
  if (variable_.is_level()) fail(ErrorClass::tool_pvar_no_startstop, variable_.name, " is always running");
  update();
  is_running_ = running;
}

std::uint64_t Measurement::read() {
  if (variable_.is_level()) return queue_ != nullptr ? *queue_ : total(variable_.statistic);
  update();
  return value_;
}

void Measurement::write(std::uint64_t value) {
  require_writable();
  update();
  value_ = value;
}

std::uint64_t Measurement::reset() {
  require_writable();
  update();
  return std::exchange(value_, variable_.variable_class == high_water_mark ? last_seen_ : 0);
}

void Measurement::require_writable() const {
  if (variable_.is_level()) fail(ErrorClass::tool_pvar_no_write, variable_.name, " is read-only");
}

void Measurement::update() {
  if (variable_.variable_class == high_water_mark) {
    share_peak(variable_.statistic);
    // The first call ended the past, so the peak since then is the present level.
    last_seen_ = share_peak(variable_.statistic);
    return;
  }
  const std::uint64_t before = std::exchange(last_seen_, total(variable_.statistic));
  if (is_running_) value_ += last_seen_ - before;
}

// The library keeps one peak, so whoever takes it must pass it on to every handle that is watching.
std::uint64_t Measurement::share_peak(Statistic statistic) {
  const std::uint64_t peak = take_peak(statistic);
  for (auto& [session_id, session] : measuring_sessions().all()) {
    for (auto& [id, other] : session.all()) {
      const PerformanceVariable& variable = other.variable_;
      if (other.is_running_ && variable.variable_class == high_water_mark &&
          variable.statistic == statistic) {
        other.value_ = std::max(other.value_, peak);
      }
    }
  }
  return peak;
}

}  // namespace skua::tool
