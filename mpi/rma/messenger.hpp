#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <optional>

#include "mpi/base/scratch.hpp"
#include "mpi/core/request.hpp"
#include "mpi/rma/network_access.hpp"
#include "mpi/rma/packet.hpp"

namespace skua::rma {

// The route of last resort, which needs nothing but point-to-point messages: the target carries operations
// out, in the order of their issue, whenever it makes progress. Where a network can do
// without the target, it is left to that. Members need the lane's lock.
class Messenger final : private Poller {
 public:
  // The window that other ranks' requests are for.
  class Host {
   public:
    virtual void serve(const Operation& operation, const Buffer& target) = 0;
    virtual bool serve(Signal signal, int from) = 0;

   protected:
    ~Host() = default;
  };

  Messenger(Communicator& comm, Host& host) : comm_(comm), host_(host) {}

  void use(std::unique_ptr<NetworkAccess> network) { network_ = std::move(network); }

  // Requests are answered while there are more calls of the first than of the second.
  void begin_serving();
  void end_serving() { --servers_; }
  // Leaves the lane, once all ranks have flushed.
  void close();

  // False until the first request is sent. Needs no lock.
  bool is_in_use() const { return in_use_.load(std::memory_order_relaxed); }
  // Whether something that was sent may not have been carried out.
  bool is_ahead_of(int rank) const;

  // `target` has the rank's addresses. `request` is completed when the origin's buffers are done with.
  void submit(int rank, const Operation& operation, const Buffer& target, bool is_passive, Request* request);
  // The signal follows all that was submitted before.
  void tell(int rank, Signal signal);
  bool ask(int rank, Signal signal);

  // These wait for what was submitted to a rank, or to any_source for all. They throw what went wrong.
  void flush(int rank);
  void flush_locally(int rank);

 private:
  struct Errand {
    Signal signal = Signal::none;
    Operation operation;
    Buffer target;
    Request* request = nullptr;
    std::array<Ref<const Datatype>, 3> types;
    std::size_t sent = 0;
  };

  struct AwaitedReply {
    Buffer result;
    Ref<const Datatype> type;
    std::size_t offset;
    Request* request;
  };

  struct PendingSend {
    Scratch bytes;
    Request* request;
  };

  // The dealings with one rank, as origin and as target.
  struct Link {
    int rank = 0;
    std::deque<Errand> errands;
    std::deque<AwaitedReply> replies;
    std::deque<PendingSend> sends;
    bool is_listed = false;
    // The last errand has no reply to show that it has been carried out.
    bool is_unconfirmed = false;
    ErrorClass failure_to_report = ErrorClass::success;

    bool is_idle() const { return errands.empty() && replies.empty() && sends.empty(); }
  };

  bool poll() override;
  void start_polling();
  Link& link_to(int rank);
  template <class Visit>
  void for_each_link(int rank, Visit visit);
  void note_work(Link& link);
  void note_failure(const Error& error);
  void drop_errands(const Error& fault);

  void enqueue(Link& link, Errand errand);
  bool advance(Link& link);
  bool send_piece(Link& link, Errand& errand);
  void send(Link& link);

  bool receive();
  void on_request(Link& link);
  void on_reply(Link& link);

  Communicator& comm_;
  Host& host_;
  std::unique_ptr<NetworkAccess> network_;
  int servers_ = 0;
  bool is_polling_ = false;
  std::atomic<bool> in_use_ = false;
  std::map<int, Link> links_;
  std::vector<Link*> busy_;
  Packet outgoing_;
  Packet incoming_;
  Request* receiving_ = nullptr;
  std::optional<Error> failure_;
};

}  // namespace skua::rma
