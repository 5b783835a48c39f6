#include "mpi/ft/council.hpp"

#include <algorithm>

#include "mpi/base/hash.hpp"
#include "transport/processes.hpp"

namespace skua::ft {
namespace {

constexpr int tag = 0;

// Polls a lane's councils: those in session all the time, and the others when a process has ended.
class Clerk final : private Poller {
 public:
  static Clerk& of(Lane& lane) {
    static auto& all = *new std::vector<Clerk>(Lane::count());
    all[lane.index()].lane_ = &lane;
    return all[lane.index()];
  }

  // A member may need the last decision long after this process has freed the communicator.
  void keep(std::shared_ptr<Council> council) { kept_.push_back(std::move(council)); }

  void attend(const std::shared_ptr<Council>& council) {
    if (std::ranges::count(in_session_, council) == 0) in_session_.push_back(council);
    if (!std::exchange(is_polling_, true)) lane_->add(*this);
  }

 private:
  bool poll() override {
    if (std::exchange(endings_seen_, lane_->endings().size()) != lane_->endings().size()) in_session_ = kept_;
    bool moved = false;
    std::erase_if(in_session_, [&](const std::shared_ptr<Council>& council) {
      moved |= council->advance();
      return !council->is_in_session();
    });
    is_polling_ = !in_session_.empty() || !kept_.empty();
    if (!is_polling_) lane_->remove(*this);
    return moved;
  }

  Lane* lane_ = nullptr;
  bool is_polling_ = false;
  std::size_t endings_seen_ = 0;
  std::vector<std::shared_ptr<Council>> kept_;
  std::vector<std::shared_ptr<Council>> in_session_;
};

struct Seat final : Extension {
  std::shared_ptr<Council> council;
};

// Whether both groups put this one first.
bool is_first_group(const Communicator& comm) {
  return comm.remote_size() == 0 ||
         transport::name_of(comm.group().process(0)) <= transport::name_of(comm.remote_group().process(0));
}

Communicator::Plan plan_council(const Communicator& comm) {
  return {is_first_group(comm) ? comm.group().unite(comm.remote_group())
                               : comm.remote_group().unite(comm.group()),
          nullptr, mix(comm.context(Traffic::user), "council"), comm.lane().index()};
}

}  // namespace

void Ballot::add(const Ballot& vote) {
  flags = {flags[0] & vote.flags[0], flags[1] & vote.flags[1]};
  failed = std::max(failed, vote.failed);
  acknowledged = std::min(acknowledged, vote.acknowledged);
}

// It fails only if its reader has ended, which is no matter.
class Council::Letter final : public p2p::SendRequest {
 public:
  Letter(Council& council, const Ballot& ballot, int member)
      : SendRequest(council.port_, Buffer::of_bytes(&ballot_, sizeof ballot_), member, tag),
        council_(council),
        ballot_(ballot) {
    ++council_.unsent_;
  }
  ~Letter() override { --council_.unsent_; }

 private:
  Council& council_;
  Ballot ballot_;
};

Council& Council::of(Communicator& comm) {
  Clerk& clerk = Clerk::of(comm.lane());
  if (!comm.council) {
    auto seat = std::make_unique<Seat>();
    seat->council = std::make_shared<Council>(comm);
    if (faults::are_tolerated) clerk.keep(seat->council);
    comm.council = std::move(seat);
  }
  const std::shared_ptr<Council>& council = static_cast<Seat&>(*comm.council).council;
  clerk.attend(council);
  return *council;
}

Council::Council(const Communicator& comm)
    : comm_(make_ref<Communicator>(plan_council(comm))),
      port_(p2p::Port::of(*comm_)),
      own_side_(is_first_group(comm) ? 0 : 1),
      other_side_(comm.is_inter() ? 1 - own_side_ : 0),
      has_ended_(comm_->size()),
      is_counted_(comm_->size()) {}

void Council::take_up(Motion& motion) {
  motions_.push_back(&motion);
  ++motions_taken_up_;
  advance();
}

// What a member has sent before its end is read before that end is noted.
bool Council::advance() {
  bool moved = read_letters();
  if (receiving_) return moved;
  moved |= note_endings();
  moved |= vote();
  moved |= count_votes();
  moved |= conclude();
  return moved;
}

void Council::send(const Ballot& ballot, int member) {
  Request& letter = Request::create<Letter>(comm_->lane(), *this, ballot, member);
  letter.launch();
  letter.abandon();
}

void Council::tell_all(const Ballot& decision) {
  for (int member = chair_ + 1; member < comm_->size(); ++member) {
    if (!has_ended_[member]) send(decision, member);
  }
}

bool Council::read_letters() {
  for (bool moved = false;; moved = true) {
    if (!receiving_) {
      p2p::Message* message = port_.probe();
      if (message == nullptr) return moved;
      receiving_.emplace(port_, Buffer::of_bytes(&letter_, sizeof letter_), message->selector.source, tag);
      receiving_->launch();
    }
    if (!receiving_->is_complete()) return moved;
    if (receiving_->error() == nullptr) read(letter_, receiving_->selector.source);
    receiving_.reset();
  }
}

// A ballot with another number is out of date: a member's decision arrives before its next vote.
void Council::read(const Ballot& ballot, int member) {
  if (has_ended_[member] || ballot.number != tally_.number) return;
  if (ballot.is_decision != 0) return adopt(ballot);
  tally_.add(ballot);
  is_counted_[member] = true;
}

bool Council::note_endings() {
  const std::vector<faults::Ending>& endings = comm_->lane().endings();
  if (endings_seen_ == endings.size()) return false;
  for (; endings_seen_ < endings.size(); ++endings_seen_) {
    const std::optional<ProcessId> id = transport::find_by_name(endings[endings_seen_].name);
    if (id && comm_->group().contains(*id)) has_ended_[comm_->group().rank_of(*id)] = true;
  }
  if (!has_ended_[chair_]) return true;
  while (has_ended_[chair_] && !is_chair()) ++chair_;
  has_voted_ = false;
  if (last_decision_) is_chair() ? tell_all(*last_decision_) : send(*last_decision_, chair_);
  return true;
}

bool Council::vote() {
  if (!has_open_motion() || std::exchange(has_voted_, true)) return false;
  Ballot ballot{.number = tally_.number,
                .failed = static_cast<std::uint32_t>(comm_->health.failed().size()),
                .acknowledged = static_cast<std::uint32_t>(motions_.front()->acknowledged)};
  ballot.flags.at(own_side_) = motions_.front()->flag;
  is_chair() ? read(ballot, chair_) : send(ballot, chair_);
  return true;
}

bool Council::count_votes() {
  if (!is_chair() || !has_open_motion()) return false;
  for (int member = chair_; member < comm_->size(); ++member) {
    if (!is_counted_[member] && !has_ended_[member]) return false;
  }
  Ballot decision = tally_;
  decision.add({.failed = static_cast<std::uint32_t>(comm_->health.failed().size())});
  decision.is_decision = 1;
  adopt(decision);
  return true;
}

void Council::adopt(const Ballot& decision) {
  last_decision_ = decision;
  is_unconcluded_ = true;
  has_voted_ = false;
  tally_ = {.number = decision.number + 1};
  is_counted_.assign(is_counted_.size(), false);
  if (is_chair()) tell_all(decision);
}

// The program goes on only when it can learn who the failed members are, and nobody waits for this process.
bool Council::conclude() {
  if (!is_unconcluded_ || unsent_ != 0 || comm_->health.failed().size() < last_decision_->failed)
    return false;
  Motion& motion = *motions_.front();
  motions_.pop_front();
  is_unconcluded_ = false;
  motion.carry(*last_decision_, last_decision_->flags.at(other_side_));
  motion.complete();
  return true;
}

}  // namespace skua::ft
