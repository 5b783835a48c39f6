#pragma once

#include "mpi/check/courier.hpp"
#include "mpi/check/ledger.hpp"

namespace skua::check {

// What one rank tells another about a collective call.
struct Statement {
  // It has no padding, so all that is sent is defined.
  struct Head {
    MemoKind kind = MemoKind::statement;
    // Whether the receiver must have made the call by MPI_Finalize, and nothing else shows if it has not. A
    // communicator of a session may be made later, and the sender of a call with a gist would still be in it.
    std::uint16_t needs_answer = 0;
    // In the communicator.
    int rank = 0;
    ContextId context = 0;
    std::uint64_t number = 0;
    Origin origin;
    std::uint64_t hash_of_values = 0;
    int root = undefined;
    // These two are negative where they have no meaning.
    std::int8_t op = -1;
    std::int8_t is_in_place = -1;
    std::uint8_t edges = 0;
    std::uint8_t values = 0;
  };

  std::vector<std::byte> encode() const;
  static Statement decode(std::span<const std::byte> memo);

  Head head;
  // Those to the receiver, and the agreed arguments, each after its length. Both are cut off to fit a memo.
  std::vector<Signature> edges;
  std::vector<Count> values;
};

// This rank's call, which may outlive its communicator.
class OwnCall {
 public:
  // The edges are sorted by rank.
  OwnCall(Collective collective, const Origin& origin, const Communicator& comm, std::uint64_t number);

  const Collective& collective() const { return collective_; }
  std::uint64_t number() const { return head_.number; }
  Statement statement_for(int rank) const;
  // Reports any difference.
  void compare(const Statement& theirs) const;

 private:
  [[noreturn]] void refuse(Topic topic, std::string_view what, const Statement& theirs,
                           std::string their_deed, std::string own_deed) const;
  bool has_same_root(const Statement::Head& theirs) const;
  [[noreturn]] void refuse_values(const Statement& theirs) const;

  Collective collective_;
  Statement::Head head_;
  std::vector<Count> values_;
  std::string place_;
  bool is_inter_;
};

// For a statement about a call that this rank will never make.
[[noreturn]] void report_unanswered(const Statement& theirs);

}  // namespace skua::check
