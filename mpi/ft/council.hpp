#pragma once

#include <array>
#include <deque>

#include "mpi/p2p/port.hpp"

// Agreement among the members of a communicator, however many of them fail meanwhile.
//
// The first member that has not ended is the chair. Each sends it a vote, and it sends each the decision.
// When the chair ends, those who have its decision pass that on to the next chair, and the others vote again.
// A chair decides only if all have voted, which they do only without a decision, so no two survivors differ.
// This rests on mpirun, which reports only processes that are gone, and to everybody in the same order.
namespace skua::ft {

// A vote or a decision. It travels as bytes.
struct Ballot {
  // Counts the communicator's agreements.
  std::uint64_t number = 0;
  // For each group of an intercommunicator.
  std::array<int, 2> flags{~0, ~0};
  // Both count from the start of Health::failed(): the most that any voter knows of, and the fewest.
  std::uint32_t failed = 0;
  std::uint32_t acknowledged = UINT32_MAX;
  std::uint64_t is_decision = 0;

  void add(const Ballot& vote);
};

// A request that is complete once the council has decided on it.
class Motion : public Request {
 public:
  // `others_flag` is that of the remote group, if there is one.
  virtual void carry(const Ballot& decision, int others_flag) = 0;

  const int flag;
  const std::size_t acknowledged;

 protected:
  Motion(Communicator& comm, int flag)
      : Request(comm.lane()), flag(flag), acknowledged(comm.health.acknowledged) {}
};

// A communicator's agreements, one after the other. Members need the lane's lock.
class Council {
 public:
  static Council& of(Communicator& comm);
  explicit Council(const Communicator& comm);

  void take_up(Motion& motion);
  std::uint64_t motions_taken_up() const { return motions_taken_up_; }
  // True if anything happened.
  bool advance();
  bool is_in_session() const { return !motions_.empty() || unsent_ != 0 || receiving_; }

 private:
  class Letter;

  void send(const Ballot& ballot, int member);
  void tell_all(const Ballot& decision);
  bool read_letters();
  void read(const Ballot& ballot, int member);
  bool note_endings();
  bool vote();
  bool count_votes();
  void adopt(const Ballot& decision);
  bool conclude();

  bool is_chair() const { return chair_ == comm_->rank(); }
  bool has_open_motion() const { return !motions_.empty() && !is_unconcluded_; }

  // Has the members of both groups. It cannot be revoked, and may outlive the program's communicator.
  Ref<Communicator> comm_;
  p2p::Port& port_;
  // The places in Ballot::flags of this process's group and of the one that it hears from.
  int own_side_ = 0;
  int other_side_ = 0;

  std::vector<bool> has_ended_;
  std::size_t endings_seen_ = 0;
  int chair_ = 0;

  std::deque<Motion*> motions_;
  std::uint64_t motions_taken_up_ = 0;
  std::optional<Ballot> last_decision_;
  // The first motion has been decided, but is not complete.
  bool is_unconcluded_ = false;
  bool has_voted_ = false;
  // The votes on the next decision that this process has been sent.
  Ballot tally_;
  std::vector<bool> is_counted_;

  int unsent_ = 0;
  Ballot letter_;
  std::optional<p2p::ReceiveRequest> receiving_;
};

}  // namespace skua::ft
