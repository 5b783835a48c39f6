#pragma once

#include <list>
#include <memory>
#include <set>
#include <vector>

#include "mpi/p2p/device_offers.hpp"
#include "mpi/p2p/held_sends.hpp"
#include "mpi/p2p/requests.hpp"
#include "transport/shm/endpoint.hpp"

namespace skua::transport::network {
class Circuit;
}

namespace skua::p2p {

// The last ones in each direction. A label like the last is not sent again.
struct Labels {
  Label sent{};
  Label arrived{};
};

struct WaitingControl {
  Kind kind;
  Control control{};
  transport::Header header{};
};

// A request that is complete once the receiver has said whether it has dropped an eager message.
struct Recall {
  Request* request;
  std::uint64_t number;
};

// One lane's dealings with one process.
struct Peer {
  void count_eager(std::size_t bytes) {
    ++eager_messages;
    eager_bytes += bytes;
  }

  // Needs a short_cut_bound.
  transport::shm::ShmEndpoint& channel() const {
    return static_cast<transport::shm::ShmEndpoint&>(*endpoint);
  }
  // A longer answer is written elsewhere first, and the cell would be taken back meanwhile.
  void prepare_to_answer(std::size_t bytes_received) const {
    if (bytes_received <= transport::shm::Cell::capacity && short_cut_bound != 0)
      channel().prepare_to_answer();
  }

  // Null until the first send.
  std::unique_ptr<transport::Endpoint> endpoint;
  // The bytes that may still take the short cut of try_send. It is negative while something must go first,
  // and it runs out now and then so that even a pure sender polls and hears of a pause.
  std::int64_t allowance = -1;
  // Only smaller messages may. A network has a short cut of its own.
  std::size_t short_cut_bound = 0;
  // The largest message that goes as one packet.
  std::size_t packet_limit = 0;
  std::size_t eager_limit = 0;
  // Set with the endpoint, if that leads through a network.
  transport::network::Circuit* circuit = nullptr;
  ProcessId id = 0;
  // The counts of eager messages are their numbers too.
  std::uint64_t eager_arrivals = 0;
  Tally eager_messages{Statistic::eager_messages};
  Tally eager_bytes{Statistic::eager_bytes};

  // What waits for room in the transport.
  std::vector<WaitingControl> controls;
  List<SendRequest> backlog;
  std::list<Recall> recalls;
  // Whether each poll must attend to any of those, or to held sends that may go.
  bool is_stalled = false;
  // The sends that await a reply, or the network.
  List<SendRequest> offered;
  // Whether this process will stay in MPI until all of those are complete.
  bool are_offers_awaited = false;

  // The receives that have accepted an offer, until its data comes as fragments or has all been fetched.
  List<ReceiveRequest> expected;

  bool has_ended = false;
  bool has_paused_us = false;
  // Null unless it has paused us, or some of the sends of that time are still here.
  std::unique_ptr<HeldSends> held;
  // What it has been asked for, and has not answered. Null unless it is paused.
  std::unique_ptr<std::set<Want>> asked;
  DeviceHistory device;

  // The message whose fragments are arriving. It goes to a receive or, until there is one, to a Message.
  struct {
    ReceiveRequest* receive = nullptr;
    Message* message = nullptr;
    std::size_t arrived = 0;
    std::size_t bytes = 0;
  } incoming;

  std::unique_ptr<Labels> labels;
  // The context of a message whose label has come ahead of it, and the send whose label has gone ahead.
  std::optional<ContextId> label;
  const SendRequest* labelled = nullptr;
  bool awaits_echo = false;
};

inline bool SendRequest::could_be_eager() const { return !synchronous && buffer.bytes() <= peer.eager_limit; }

}  // namespace skua::p2p
