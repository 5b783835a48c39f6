#pragma once

#include <vector>

#include "mpi/p2p/requests.hpp"

namespace skua::p2p {

// Waiting for a copy to or from a device takes microseconds, however small it is. So the copies of the small
// messages between one poll and the next are made together, with one wait. Matching is not put off, and the
// sends keep their places in their peers' backlogs, so no message overtakes another.
class DeviceBatch {
 public:
  DeviceBatch();

  // Whether a nonblocking send should wait in the backlog for fetch(). The first to each peer does not, so
  // that a lone message leaves at once.
  bool admits(const SendRequest& send) const;
  // Counts a send, whether or not it waits. True if it is time to poll.
  bool note(const SendRequest& send);
  bool has_sends() const { return !peers_.empty(); }
  // Gives each waiting send its data in host memory.
  void fetch();

  // Takes on writing a whole message to a receive that has accepted it, and completing that. False if it is
  // not one for a batch.
  bool take(ReceiveRequest& receive, std::span<const std::byte> message);
  bool has_receives() const { return !receives_.empty(); }
  void deliver();

 private:
  bool suits(const Buffer& buffer, std::size_t bytes) const;

  std::size_t most_messages_;
  // Those that have been sent to since the last poll.
  std::vector<Peer*> peers_;
  std::size_t sends_ = 0;
  std::vector<ReceiveRequest*> receives_;
  std::vector<std::byte> received_;
};

}  // namespace skua::p2p
