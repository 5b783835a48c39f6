#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "mpi/base/statistics.hpp"
#include "mpi/core/attributes.hpp"
#include "mpi/core/errhandler.hpp"
#include "mpi/core/extension.hpp"
#include "mpi/core/group.hpp"
#include "mpi/core/health.hpp"
#include "mpi/core/info.hpp"

namespace skua {

class Lane;

// Keeps the traffic of one communicator apart from all others. Members compute it from facts they share,
// so making a communicator takes no agreement and there is no table to run out of.
using ContextId = std::uint64_t;

// The kinds of traffic in a communicator. Each adds its value to the communicator's context.
enum class Traffic : ContextId { user, collective, local_collective, partitioned, kinds };

class Communicator : public Object<Communicator> {
 public:
  static constexpr HandleIndex world_index = 1;
  static constexpr HandleIndex self_index = 2;
  static constexpr int max_tag = 0x7fffffff;

  // What all members agree on.
  struct Plan {
    Ref<Group> group;
    Ref<Group> remote_group;  // null for an intracommunicator
    std::uint64_t seed = 0;   // a hash that no other communicator of these processes has
    int lane = 0;             // taken modulo the number of lanes that all members have
  };

  explicit Communicator(const Plan& plan);
  Communicator(Predefined predefined, const Plan& plan);
  ~Communicator();

  // Null outside MPI_Init and MPI_Finalize.
  static Communicator* world() { return find(world_index); }
  static Communicator* self() { return find(self_index); }

  int rank() const { return rank_; }
  int size() const { return group_->size(); }
  bool is_inter() const { return inter_; }
  Group& group() const { return *group_; }
  // The processes that sources, destinations and roots name: group() itself in an intracommunicator.
  Group& remote_group() const { return *remote_group_; }
  int remote_size() const { return remote_size_; }
  Similarity compare(const Communicator& other) const;

  ContextId context(Traffic traffic) const { return context_ + static_cast<ContextId>(traffic); }
  Lane& lane() const { return *lane_; }

  // The plan for the next communicator that is made by a collective call on this one.
  Plan plan_child(Ref<Group> group, Ref<Group> remote_group = nullptr);

  // For calls that only some members make: how many came before with this `occasion`, which covers those
  // members and all that tells their concurrent calls apart. Needs the lane's lock.
  std::uint64_t count(std::uint64_t occasion) { return occasions_[occasion]++; }
  // For a communicator that has not been used yet.
  void drop_members(const Group& lost);

  // The hints in effect, as a new object.
  Ref<Info> info() const;
  void set_info(const Info& hints);

  std::string name;
  Ref<Errhandler> errhandler = Errhandler::fatal();
  AttributeSet attributes;

  ExtensionSlot port;
  ExtensionSlot send_buffer;
  ExtensionSlot collectives;
  ExtensionSlot council;
  std::shared_ptr<const Extension> topology;  // shared with duplicates
  std::shared_ptr<const Extension> stream;    // likewise
  mutable Health health{*this};

 private:
  void adopt(const Plan& plan);

  int rank_ = 0;
  int remote_size_ = 0;
  bool inter_ = false;
  Ref<Group> group_;
  Ref<Group> remote_group_;
  ContextId context_ = 0;
  Lane* lane_ = nullptr;
  std::uint64_t children_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> occasions_;
  Ref<Info> hints_;
  // Null unless members belong to other jobs.
  ExtensionSlot guests_;
  Census<Statistic::communicators> census_;
};

}  // namespace skua
