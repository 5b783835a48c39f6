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
namespace skua::check {

// An argument that the ranks must agree on.
struct Agreed {
  const char* name;
  std::vector<Count> values;
  bool is_array = true;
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
};

void create_ledgers();
// Takes the lane's lock.
void enter(Collective collective, const Origin& origin, Communicator& comm);
// Needs the lane's lock.
void read_statement(const Lane& lane, std::span<const std::byte> memo);
// Reports a statement about a call that this process has not made, once it can make no more.
void close_ledgers();

}  // namespace skua::check
