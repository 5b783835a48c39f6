#pragma once

#include <span>

#include "mpi/check/check.hpp"
#include "mpi/coll/collectives.hpp"

// Each of these is called, if check::is_on, just before a collective of the program's starts, in any form.
// The arguments are as mpi/coll/collectives.hpp has them.
namespace skua::check {

[[gnu::cold]] void bcast(const Buffer& buffer, int root, Communicator& comm);
[[gnu::cold]] void gather(const coll::OptionalBuffer& send, const coll::Blocks& receive, int root,
                          Communicator& comm);
[[gnu::cold]] void scatter(const coll::Blocks& send, const coll::OptionalBuffer& receive, int root,
                           Communicator& comm);
[[gnu::cold]] void allgather(const coll::OptionalBuffer& send, const coll::Blocks& receive,
                             Communicator& comm);
[[gnu::cold]] void alltoall(const coll::OptionalBlocks& send, const coll::Blocks& receive,
                            Communicator& comm);

// Also for the scans. `op` is null where it has no meaning.
// Without a root, that is `undefined`.
[[gnu::cold]] void reduce(const coll::OptionalBuffer& send, const Buffer& receive, const Op* op, int root,
                          Communicator& comm);
[[gnu::cold]] void reduce_scatter(const coll::OptionalBuffer& send, const Buffer& receive,
                                  const std::vector<Count>& counts, const Op& op, Communicator& comm);

// The blocks are for the ranks listed. In a grid, each axis receives in reverse.
struct Neighbours {
  const coll::Blocks& blocks;
  std::span<const int> ranks;
};
[[gnu::cold]] void exchange_with_neighbours(const Neighbours& send, const Neighbours& receive, bool is_grid,
                                            Communicator& comm);

// The rest look at is_on themselves.

// An argument that must be the same on all ranks.
struct SameArgument {
  SameArgument(const char* name, const int& value) : name(name), values(&value, 1), is_array(false) {}
  SameArgument(const char* name, std::span<const int> values, bool are_logical = false)
      : name(name), values(values), are_logical(are_logical) {}
  static SameArgument logical(const char* name, std::span<const int> values) { return {name, values, true}; }

  const char* name;
  std::span<const int> values;
  bool is_array = true;
  bool are_logical = false;
};

[[gnu::cold]] void enter_plain(Communicator& comm, std::initializer_list<SameArgument> arguments);

// For a barrier, and for a constructor of a communicator, a window or a file.
inline void collective(Communicator& comm, std::initializer_list<SameArgument> arguments = {}) {
  if (is_on) enter_plain(comm, arguments);
}
// MPI_Comm_create, in which the members of a group must all give that group.
void create(Communicator& comm, const Group& group);

}  // namespace skua::check
