#pragma once

#include <chrono>
#include <list>
#include <map>
#include <optional>
#include <unordered_map>

#include "mpi/base/statistics.hpp"
#include "transport/network/parcels.hpp"

namespace skua::transport::network {

class NetworkTransport;

// One lane's dealings with one process over the network: packets in order and within a window, loans of large
// data, and access to the other's memory. Members need the lane's lock.
class Circuit {
 public:
  // Never 0. It is the number of the frame that brought the loan.
  using LoanId = std::uint32_t;

  Circuit(NetworkTransport& transport, std::uint64_t name);

  const Abilities& abilities() const { return abilities_; }

  // Packets (circuit.cpp). As in Endpoint.

  std::byte* reserve(std::size_t bytes);
  void commit(PacketKind kind, const Header& header);
  // Sends a packet only if it has departed on return.
  bool try_send(PacketKind kind, const Header& header, std::span<const std::byte> payload);
  // Sends a packet whose payload is read where it lies, until it has departed. False if there is no room.
  bool send_in_place(PacketKind kind, const Header& header, std::span<std::byte> payload);
  // False if the packets so far no longer need this process. Otherwise `departed` is called when that is so.
  bool await_departure(Callback departed);

  // Begins a message of more than a frame as send_in_place() would, and returns how many bytes it has taken.
  // The rest is for the caller's next packets. (tails.cpp)
  std::size_t send_opening(PacketKind kind, const Header& header, std::span<std::byte> message);

  // Loans (loans.cpp)

  // The loan that commit_with_loan() would make now.
  LoanId next_loan() const { return next_number(); }
  // Commits a packet of at most a kilobyte. `returned` is called once the other process has fetched `data`.
  void commit_with_loan(PacketKind kind, const Header& header, const Memory& data, Callback returned);
  // Ends a loan that the other process will not fetch, without its callback.
  void recall(LoanId loan);
  // `into` has the size of the loan.
  void fetch(LoanId loan, const Memory& into, Callback fetched);

  // The other's memory (remote_access.cpp)

  // A write of such memory is done with it on return.
  static bool is_short(const Memory& memory) {
    return memory.is_on_host() && memory.bytes <= Parcel::small_capacity;
  }

  std::unique_ptr<RemoteKey> import_key(std::string_view key);
  // False if the caller should poll before it starts more.
  bool has_room() const { return queued_.empty() && under_way_ < most_under_way; }
  void read(const Memory& into, RemoteAddress from, Callback done);
  void write(const Memory& from, RemoteAddress to, Callback done);
  // `result` may be null.
  void update(const Atomic& atomic, std::byte* result, RemoteAddress at, Callback done);
  // Calls back when the operations that are done have had their effect at the other end.
  void flush(Callback flushed);

  // As in NetworkTransport (balance.cpp).
  std::optional<std::uint64_t> balance() const;

 private:
  friend class NetworkTransport;

  // A packet's weight is 1 and 1 more for each 8 KiB. So at most 512 packets or 4 MiB are on their way.
  static constexpr std::uint32_t window = 512;
  static constexpr int most_under_way = 256;

  struct Lent {
    Callback returned;
    std::unique_ptr<Registration> registration;
  };

  struct Borrowed {
    Loan loan = Loan::none;
    std::string key;
    std::uint64_t address = 0;
    std::unique_ptr<RemoteKey> imported;
  };

  // A frame that cannot be delivered yet.
  struct Early {
    Head head;
    std::vector<std::byte> body;
    Loan loan;
  };

  static std::uint32_t weight(std::size_t bytes) { return 1 + static_cast<std::uint32_t>(bytes / (8 * KiB)); }
  static std::uint32_t after(std::uint32_t number) { return number == UINT32_MAX ? 1 : number + 1; }
  std::uint32_t next_number() const { return after(frames_sent_); }

  // circuit.cpp
  bool may_send(std::size_t bytes) const;
  Parcel& take_parcel(Parcel::Errand errand, std::size_t body_bytes, Callback callback = {});
  Head next_head(Purpose purpose, PacketKind kind, const Header& header) const;
  void count_frame(const Head& head);
  void count_packet(std::size_t bytes);
  void send_apart(Purpose purpose, PacketKind kind, const Header& header, std::span<std::byte> payload,
                  std::size_t bytes_to_come = 0);
  void send_packet(Parcel& parcel, const Head& head);
  void send_word(Purpose purpose, LoanId loan = 0);
  void send_frame(Parcel& parcel, const Head& head);
  void dispatch(Parcel& parcel);
  bool dispatch_queued();
  bool try_to_start(Parcel& parcel);
  Outcome start(Parcel& parcel);
  Link& link() {
    if (!link_) connect();
    return *link_;
  }
  void connect();
  void on_departed(Parcel& parcel);
  void finish(Parcel& parcel);

  void accept(const Head& head, std::span<const std::byte> body, Loan loan, Receiver* receiver);
  void deliver_early(Receiver& receiver);
  void deliver(const Head& head, std::span<const std::byte> body, Loan loan, Receiver& receiver);
  bool identify();

  // tails.cpp
  static std::uint64_t tag_of(const Head& tail);
  void on_opening(const Head& head, std::size_t first_bytes, Receiver& receiver);
  void ask_for_tail(const Head& opening, Receiver& receiver);

  // loans.cpp
  std::span<const std::byte> borrow(const Head& head, std::span<const std::byte> body, Loan loan);
  void on_recall(LoanId loan);
  void on_returned(LoanId loan);
  void on_fetched(LoanId loan);

  // remote_access.cpp
  Parcel& take_transfer(Parcel::Errand errand, const Memory& local, Callback done);
  void dispatch_to(RemoteAddress remote, Parcel& parcel);

  // parting.cpp
  void on_last_word(Purpose purpose);
  bool part(bool is_out_of_patience, bool is_job_over);
  void break_off(const char* failure);
  bool is_missed() const;
  bool abandon();

  NetworkTransport& transport_;
  const Abilities& abilities_;
  std::uint64_t name_;
  // Nothing while the process is a guest that has not been met.
  std::optional<ProcessId> id_;
  std::unique_ptr<Link> link_;
  std::optional<Census<Statistic::network_connections>> census_;

  Parcel* reserved_ = nullptr;
  // The frames from the first that has not departed on. They are retired in order.
  List<Parcel> departing_;
  Parcel* latest_frame_ = nullptr;
  // What the library has not taken yet. `under_way_` counts these and those that it has posted.
  std::list<Parcel*> queued_;
  int under_way_ = 0;
  // Those of them that have a callback.
  int awaited_ = 0;
  bool needs_attention_ = false;

  std::uint32_t frames_sent_ = 0;
  std::uint32_t frames_delivered_ = 0;
  std::map<std::uint32_t, Early> early_;
  std::uint32_t weight_sent_ = 0;
  std::uint32_t credit_received_ = 0;
  std::uint32_t weight_delivered_ = 0;
  std::uint32_t credit_given_ = 0;

  // The next frame, if that is a tail, and its room if it cannot arrive in place.
  Parcel* tail_ = nullptr;
  Scratch tail_room_;

  std::unordered_map<LoanId, Lent> lent_;
  std::unordered_map<LoanId, Borrowed> borrowed_;

  // Packets have passed since this process's, or the other's, last farewell or `noted`.
  bool owes_last_word_ = false;
  bool awaits_last_word_ = false;
  bool has_left_ = false;
  // Why the link is of no more use, if so.
  std::string failure_;
  // What the library has given up on. These count as under way.
  std::vector<Parcel*> failed_;
  // Set once the other process is known to have ended, and then once nothing is called back any more.
  std::optional<std::chrono::steady_clock::time_point> ended_at_;
  bool is_abandoned_ = false;
};

}  // namespace skua::transport::network
