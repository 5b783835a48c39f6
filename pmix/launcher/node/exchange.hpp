#pragma once

#include "pmix/launcher/node/share.hpp"
#include "pmix/launcher/tree/tree.hpp"

namespace skua::launcher {

// A node's part in fences, and in fetching what a rank on another host has committed. A fence takes one
// message up and one down each link. A fetch travels only between its two hosts.
class Exchange {
 public:
  Exchange(EventLoop& loop, Tree& tree, const Shares& shares);

  // For this host's PMIx server.
  void fence(const Share& share, Fence fence, Reply reply);
  void fetch(const Share& share, Fetch fetch, Reply reply);

 private:
  using Clock = std::chrono::steady_clock;

  struct Gathering {
    Fence sum;
    std::size_t expected = 0;
    std::vector<Sender> arrived;
  };
  struct Wanted {
    Fetch fetch;
    Sender asker;
    Clock::time_point deadline;
    bool is_being_read = false;
  };

  Reply while_job_lasts(int job, Reply reply) const;
  std::size_t count_parties(const Share& share, const std::vector<int>& ranks) const;
  void arrive(const Fence& fence, Sender from);
  void want(const Fetch& fetch, Sender from);
  void read(int number, Wanted& wanted);
  void look_again();

  Tree& tree_;
  const Shares& shares_;
  // By job and ranks.
  std::map<std::pair<int, std::vector<int>>, Gathering> gatherings_;
  std::map<int, Wanted> wanted_;
  unsigned fetches_ = 0;
  Event reminder_;
};

}  // namespace skua::launcher
