#pragma once

#include <chrono>
#include <exception>

#include "transport/network/circuit.hpp"

namespace skua::transport::network {

// One lane's way to the processes that it shares no memory with. Members need the lane's lock.
class NetworkTransport final : private Listener {
 public:
  NetworkTransport(Worker& worker, int lane);

  std::unique_ptr<Endpoint> connect(ProcessId id);
  // Delivers a bounded number of packets. True if there were any.
  bool poll(Receiver& receiver) {
    if (!openings_.empty()) ask_for_tails(receiver);
    const bool moved = poll_library(receiver);
    return (has_chores() && do_chores(receiver)) || moved;
  }
  // All that poll() would do while there are no chores. It throws nothing.
  bool poll_library(Receiver& receiver) {
    receiver_ = &receiver;
    const bool moved = worker_.poll() != 0;
    receiver_ = nullptr;
    return moved;
  }
  bool has_chores() const {
    return escaped_ || !openings_.empty() || !attended_.empty() || !finished_.empty() ||
           !callbacks_.empty() || !broken_.empty();
  }
  // Releases what came from a process that has ended. False while some of its packets are undelivered.
  bool forget(ProcessId id);

  // For a process that has ended. To be called between polls until it is true: from then on, nothing that was
  // begun with that process touches memory or calls back.
  bool abandon(ProcessId id);

  Circuit& circuit_to(ProcessId id);
  const Abilities& abilities() const { return abilities_; }
  // Lets other processes reach the memory. Throws if the library refuses.
  std::unique_ptr<Registration> register_memory(const Memory& memory);

  // To be called between polls until it is true. Then this process may end, or go on.
  // The job is over once all its ranks have entered MPI_Finalize.
  bool part(bool is_job_over);

  // Those of all processes and lanes add up to 0 when nothing is on its way. Nothing while this one has work
  // that will end by itself.
  std::optional<std::uint64_t> balance() const;

 private:
  friend class Circuit;
  using Clock = std::chrono::steady_clock;

  void on_frame(std::span<const std::byte> head, std::span<const std::byte> body,
                Loan loan) noexcept override;
  void on_finished(Operation& operation, const char* failure) noexcept override;
  void on_broken(void* link_owner, const char* failure) noexcept override;

  Circuit& circuit_named(std::uint64_t name);
  // Has each poll look at the circuit until nothing is queued or early there.
  void attend(Circuit& circuit);
  void call_later(Callback callback) { callbacks_.push_back(callback); }
  void count(const Memory& memory, bool is_sent);
  void on_broken_off(Circuit& circuit);

  void ask_for_tails(Receiver& receiver);
  bool do_chores(Receiver& receiver);
  bool finish_all();
  bool attend_to_all(Receiver& receiver);
  void judge_breaks();

  Worker& worker_;
  const Abilities abilities_;
  int lane_;
  std::uint64_t own_name_;
  Parcels parcels_;
  // A circuit outlives its guest's id, because a guest that comes back goes on with the same numbers.
  std::unordered_map<std::uint64_t, Circuit> circuits_;
  Circuit* recent_ = nullptr;

  // Set while the library is polled. No exception may pass through that.
  Receiver* receiver_ = nullptr;
  std::exception_ptr escaped_;

  // The frames whose tails have not been asked for, and room for one that cannot arrive in place.
  std::vector<Head> openings_;
  Scratch spare_tail_room_;

  std::vector<Parcel*> finished_;
  std::vector<Callback> callbacks_;
  std::vector<Circuit*> attended_;
  std::vector<std::pair<Circuit*, Clock::time_point>> broken_;
  Clock::time_point next_judgement_;
  std::optional<Clock::time_point> parting_since_;

  Tally bytes_sent_{Statistic::network_bytes};
  Tally device_bytes_{Statistic::network_device_bytes};
  Tally remote_operations_{Statistic::network_rma_operations};
};

}  // namespace skua::transport::network
