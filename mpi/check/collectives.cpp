// Says for each collective what its ranks must agree on, and which memory it reads and writes.

#include "mpi/check/collectives.hpp"

#include <numeric>

#include "mpi/check/ledger.hpp"
#include "mpi/check/operation.hpp"
#include "mpi/core/observer.hpp"
#include "mpi/core/runtime.hpp"

namespace skua::check {
namespace {

using coll::is_root;

int neighbour(const Communicator& comm, int step) { return (comm.rank() + step + comm.size()) % comm.size(); }

// Collects the description of the current call.
class Description : public Collective {
 public:
  explicit Description(Communicator& comm)
      : comm_(comm), call_(*UserCall::current()), operation_(CheckedCall::operation_of(call_)) {}

  void reads(const Buffer& buffer) { operation_.reads(buffer); }
  void writes(const Buffer& buffer) { operation_.writes(buffer); }
  void reads(const coll::Blocks& blocks) { for_each_part(blocks, &Operation::reads); }
  void writes(const coll::Blocks& blocks) { for_each_part(blocks, &Operation::writes); }

  void sends(const Buffer& block, int rank) { outgoing.push_back({rank, Signature(block)}); }
  void receives(const Buffer& block, int rank) { incoming.push_back({rank, Signature(block)}); }
  void sends_to_all(const coll::Blocks& blocks) {
    for (int rank = 0; rank < comm_.remote_size(); ++rank) sends(blocks[rank], rank);
  }
  void receives_from_all(const coll::Blocks& blocks) {
    for (int rank = 0; rank < comm_.remote_size(); ++rank) receives(blocks[rank], rank);
  }

  // Where all blocks must be alike, a ring of edges tells as much as an edge between any two ranks.
  void exchanges_in_ring(const coll::Blocks& send, const coll::Blocks& receive) {
    if (comm_.is_inter()) {
      sends_to_all(send);
      return receives_from_all(receive);
    }
    for (int step = 0; step < std::min(comm_.size(), 2); ++step) {
      sends(send[neighbour(comm_, step)], neighbour(comm_, step));
      receives(receive[neighbour(comm_, -step)], neighbour(comm_, -step));
    }
  }

  // For a buffer that must be alike on all ranks.
  void has(const Buffer& buffer) {
    edges_are_blocks = false;
    if (comm_.is_inter())
      return exchanges_in_ring(coll::Blocks::repeat(buffer), coll::Blocks::repeat(buffer));
    sends(buffer, neighbour(comm_, 1));
    incoming.push_back({neighbour(comm_, -1), outgoing.back().signature});
  }

  // The same, in a call that has a root.
  void shares_with_root(const Buffer& buffer) {
    if (!comm_.is_inter() || root == root_rank) return has(buffer);
    edges_are_blocks = false;
    if (root == proc_null) return;
    sends(buffer, root);
    receives(buffer, root);
  }

  // For a call that `function` is the blocking form of.
  void may_be_repeated(std::string_view function, const Gist& own) {
    if (own.origin->function() == function && !comm_.is_inter()) gist = own;
  }

  void submit() {
    operation_.is_collective = CheckedCall::of(call_).has_collective = true;
    if (!call_.gives_request) operation_.claim();
    if (is_checked(Topic::collectives)) enter(std::move(*this), operation_.origin, comm_);
  }

 private:
  void for_each_part(const coll::Blocks& blocks, void (Operation::*use)(const Buffer&)) {
    if (blocks.listed().empty()) (operation_.*use)(blocks.whole(comm_.remote_size()));
    for (const Buffer& block : blocks.listed()) (operation_.*use)(block);
  }

  Communicator& comm_;
  UserCall& call_;
  Operation& operation_;
};

bool is_call(std::string_view stem) {
  return std::string_view(UserCall::current()->name).find(stem) != std::string_view::npos;
}

}  // namespace

void bcast(const Buffer& buffer, int root, Communicator& comm) {
  Description call(comm);
  call.root = root;
  call.shares_with_root(buffer);
  is_root(root, comm) ? call.reads(buffer) : call.writes(buffer);
  call.submit();
}

void gather(const coll::OptionalBuffer& send, const coll::Blocks& receive, int root, Communicator& comm) {
  Description call(comm);
  call.root = root;
  if (root >= 0) call.sends(send ? *send : receive[root], root);
  if (send) call.reads(*send);
  if (is_root(root, comm)) {
    call.receives_from_all(receive);
    for (int rank = 0; rank < comm.remote_size(); ++rank) {
      if (send || rank != root) call.writes(receive[rank]);
    }
  }
  call.submit();
}

void scatter(const coll::Blocks& send, const coll::OptionalBuffer& receive, int root, Communicator& comm) {
  Description call(comm);
  call.root = root;
  if (root >= 0) call.receives(receive ? *receive : send[root], root);
  if (receive) call.writes(*receive);
  if (is_root(root, comm)) {
    call.sends_to_all(send);
    for (int rank = 0; rank < comm.remote_size(); ++rank) {
      if (receive || rank != root) call.reads(send[rank]);
    }
  }
  call.submit();
}

void allgather(const coll::OptionalBuffer& send, const coll::Blocks& receive, Communicator& comm) {
  Description call(comm);
  call.is_in_place = !send;
  call.exchanges_in_ring(coll::Blocks::repeat(send ? *send : receive[comm.rank()]), receive);
  if (!comm.is_inter() && !receive.listed().empty()) {
    std::vector<Count>& sizes = call.agreed.emplace_back(Agreed{"the bytes of recvcounts"}).values;
    for (const Buffer& block : receive.listed()) sizes.push_back(static_cast<Count>(block.bytes()));
  }
  if (send) call.reads(*send);
  call.writes(receive);
  call.submit();
}

void alltoall(const coll::OptionalBlocks& send, const coll::Blocks& receive, Communicator& comm) {
  Description call(comm);
  call.is_in_place = !send;
  const coll::Blocks& outgoing = send ? *send : receive;
  if (receive.listed().empty()) {
    call.exchanges_in_ring(outgoing, receive);
  } else {
    call.sends_to_all(outgoing);
    call.receives_from_all(receive);
  }
  if (send) call.reads(*send);
  call.writes(receive);
  call.submit();
}

void reduce(const coll::OptionalBuffer& send, const Buffer& receive, const Op* op, int root,
            Communicator& comm) {
  UserCall& user = *UserCall::current();
  const Gist gist{&Origin::of(user), receive.type, receive.count, op != nullptr ? op->kind() : Operator::none,
                  !send};
  // A derived type's address may have been another's.
  if (root == undefined && receive.type->is_predefined() && enter_repeat(gist, comm)) {
    if (!Operation::is_needed_by(user)) return;
    Operation& operation = CheckedCall::operation_of(user);
    if (send) operation.reads(*send);
    operation.writes(receive);
    return operation.claim();
  }

  Description call(comm);
  if (receive.bytes() != 0) call.may_be_repeated("MPI_Allreduce", gist);
  call.root = root;
  if (op != nullptr) call.op = op->kind();
  if (root == undefined && !is_call("scan") && !is_call("Scan")) call.is_in_place = !send;
  const Buffer& operand = send && root != root_rank ? *send : receive;
  root == undefined ? call.has(operand) : call.shares_with_root(operand);
  if (send) call.reads(*send);
  call.writes(receive);
  call.submit();
}

void reduce_scatter(const coll::OptionalBuffer& send, const Buffer& receive, const std::vector<Count>& counts,
                    const Op& op, Communicator& comm) {
  Description call(comm);
  call.op = op.kind();
  // In the other form, a rank that gets nothing need not have a receive buffer to be in place in.
  const bool is_block_form = is_call("_block");
  if (is_block_form) call.is_in_place = !send;
  if (!comm.is_inter())
    call.agreed.push_back(is_block_form ? Agreed{"recvcount", {counts[0]}, false}
                                        : Agreed{"recvcounts", counts});
  call.has(send ? *send : receive.slice(0, std::accumulate(counts.begin(), counts.end(), Count{0})));
  if (send) call.reads(*send);
  call.writes(receive);
  call.submit();
}

void exchange_with_neighbours(const Neighbours& send, const Neighbours& receive, bool is_grid,
                              Communicator& comm) {
  Description call(comm);
  for (int block = 0; block < std::ssize(send.ranks); ++block) {
    if (send.ranks[block] == proc_null) continue;
    call.sends(send.blocks[block], send.ranks[block]);
    call.reads(send.blocks[block]);
  }
  for (int turn = 0; turn < std::ssize(receive.ranks); ++turn) {
    const int block = is_grid ? turn ^ 1 : turn;
    if (receive.ranks[block] == proc_null) continue;
    call.receives(receive.blocks[block], receive.ranks[block]);
    call.writes(receive.blocks[block]);
  }
  call.submit();
}

void enter_plain(Communicator& comm, std::initializer_list<SameArgument> arguments) {
  const Gist gist{&Origin::of(*UserCall::current())};
  if (enter_repeat(gist, comm)) return;
  Description call(comm);
  call.may_be_repeated("MPI_Barrier", gist);
  for (const SameArgument& argument : arguments) {
    std::vector<Count>& values =
        call.agreed.emplace_back(Agreed{argument.name, {}, argument.is_array}).values;
    for (const int value : argument.values) values.push_back(argument.are_logical && value != 0 ? 1 : value);
  }
  call.submit();
}

void create(Communicator& comm, const Group& group) {
  if (!is_on) return;
  Description call(comm);
  if (!comm.is_inter()) {
    call.agrees_along_edges = true;
    std::vector<Count>& members = call.agreed.emplace_back(Agreed{"the ranks of group"}).values;
    for (const ProcessId process : group.members()) members.push_back(comm.group().rank_of(process));
    const int own = group.rank_of(runtime::self());
    // The call itself refuses a group that has strangers.
    if (own != undefined && std::ranges::find(members, undefined) == members.end()) {
      call.sends({}, static_cast<int>(members[(own + 1) % group.size()]));
      call.receives({}, static_cast<int>(members[(own + group.size() - 1) % group.size()]));
    }
  }
  call.submit();
}

}  // namespace skua::check
