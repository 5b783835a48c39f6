#pragma once

#include <optional>
#include <span>
#include <vector>

#include "mpi/check/signature.hpp"
#include "mpi/core/communicator.hpp"
#include "mpi/datatype/op.hpp"

// Compares the ranks' collective calls. Each rank numbers its calls on a communicator, and sends a statement
// about each to the next rank and to those whose arguments depend on its own. Whichever comes second there,
// statement or call, is compared with the first. So no rank ever waits for another.
//
// A loop's barriers and allreduces need no statements. Such a call goes unstated if it repeats the one that
// the rank made a lap earlier. If all ranks repeat, they agree as they did then. If only some do, the others'
// statements lead round the ring to one that does, which cannot leave the call before they have entered it.
namespace skua::check {

// An argument that the ranks must agree on.
struct Agreed {
  const char* name;
  std::vector<Count> values;
  bool is_array = true;
};

// All that tells apart the calls that a rank may repeat.
struct Gist {
  bool operator==(const Gist&) const = default;

  const Origin* origin;
  const Datatype* type = nullptr;
  Count count = 0;
  Operator op = Operator::none;
  bool is_in_place = false;
};

// One rank's call.
struct Collective {
  struct Edge {
    int rank;
    Signature signature;
  };

  int root = undefined;
  std::optional<Operator> op;
  // Only where MPI_IN_PLACE is for all ranks or none.
  std::optional<bool> is_in_place;
  std::vector<Agreed> agreed;
  // The nth edge to a rank must be like that rank's nth edge from this one.
  std::vector<Edge> outgoing;
  std::vector<Edge> incoming;
  // Whether the edges stand for blocks of data, and not for a buffer that is alike on all ranks.
  bool edges_are_blocks = true;
  // Whether only ranks with an edge between them must agree.
  bool agrees_along_edges = false;
  // Set if no rank leaves the call before all have entered it, and its edges are a ring.
  std::optional<Gist> gist;
};

void create_ledgers();
// These take the lane's lock. If the first returns false, the call is one for the second.
bool enter_repeat(const Gist& gist, Communicator& comm);
void enter(Collective collective, const Origin& origin, Communicator& comm);
// Needs the lane's lock.
void read_statement(const Lane& lane, std::span<const std::byte> memo);
// Reports a statement about a call that this process has not made, once it can make no more. After a fault
// it may have had its reasons.
void close_ledgers();

}  // namespace skua::check
