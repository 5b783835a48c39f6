#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "mpi/base/object.hpp"
#include "mpi/base/process_id.hpp"
#include "mpi/core/constants.hpp"

namespace skua {

namespace transport {
class Process;
}

// An ordered set of processes. It never changes, so communicators share it.
class Group : public Object<Group> {
 public:
  // The ranks first, first + stride, and so on as far as last.
  struct Range {
    int first;
    int last;
    int stride;
  };

  explicit Group(std::vector<ProcessId> members, HandleIndex session = 0);

  // MPI_GROUP_EMPTY, which every operation below returns in place of a new group with no members.
  static Group& empty();
  static Ref<Group> of(std::vector<ProcessId> members, HandleIndex session = 0);

  // The session that the group derives from, or 0 in the world model.
  HandleIndex session() const { return session_; }

  int size() const { return static_cast<int>(members_.size()); }
  const std::vector<ProcessId>& members() const { return members_; }
  // The members that belong to other jobs.
  const std::vector<std::shared_ptr<transport::Process>>& guests() const { return guests_; }
  ProcessId process(int rank) const { return members_[rank]; }
  // `undefined` for a process that is not a member.
  int rank_of(ProcessId process) const;
  bool contains(ProcessId process) const { return rank_of(process) != undefined; }

  Similarity compare(const Group& other) const;
  // The rank in `other` of this group's `rank`, which may be proc_null.
  int translate(int rank, const Group& other) const;

  Ref<Group> unite(const Group& other) const;
  Ref<Group> intersect(const Group& other) const;
  Ref<Group> subtract(const Group& other) const;
  Ref<Group> include(std::span<const int> ranks) const;
  Ref<Group> exclude(std::span<const int> ranks) const;
  // The ranks that `ranges` stand for, as include() and exclude() take them.
  std::vector<int> expand(std::span<const Range> ranges) const;

 private:
  explicit Group(Predefined predefined) : Object(predefined) {}

  void check_rank(int rank) const;
  std::size_t slot_of(ProcessId process) const;

  std::vector<ProcessId> members_;
  // Ranks, hashed by process. Empty if the members are consecutive, when subtraction finds the rank.
  std::vector<int> slots_;
  HandleIndex session_ = 0;
  std::vector<std::shared_ptr<transport::Process>> guests_;
};

}  // namespace skua
