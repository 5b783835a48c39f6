#include "mpi/bindings/c/collectives.hpp"

namespace skua::bindings {
namespace {

using coll::is_root;

// This rank's own buffer, beside the blocks that it has for all ranks.
coll::OptionalBuffer own_buffer(const Operand& own, const coll::Blocks& blocks, const Communicator& comm) {
  if (comm.is_inter()) return own.buffer();
  if (own.is_in_place()) return std::nullopt;
  const Buffer buffer = own.buffer();
  if (check_aliasing(buffer, blocks[comm.rank()])) return std::nullopt;
  return buffer;
}

// A block that goes nowhere but onto itself does no harm. With any other, only all blocks may be the same.
bool are_same_blocks(const coll::Blocks& outgoing, const coll::Blocks& incoming, const Communicator& comm) {
  bool some = false;
  bool all = !comm.is_inter();
  for (int rank = 0; rank < comm.remote_size(); ++rank) {
    const bool aliased = check_aliasing(outgoing[rank], incoming[rank]);
    some = some || (aliased && (comm.is_inter() || rank != comm.rank()));
    all = all && (aliased || outgoing[rank].bytes() == 0) && outgoing[rank].bytes() == incoming[rank].bytes();
  }
  if (some && !all) fail_aliased();
  return some;
}

// A gather's or a scatter's arguments, as far as they have meaning on this rank.
struct Rooted {
  Rooted(const Operand& own_operand, const BlocksOperand& all_operand, int root, const Communicator& comm) {
    if (is_root(root, comm)) {
      all = all_operand.blocks(comm.remote_size());
      if (!comm.is_inter()) own = own_buffer(own_operand, all, comm);
    } else if (root != proc_null) {
      own = own_operand.buffer();
    }
  }

  coll::OptionalBuffer own = Buffer{};
  coll::Blocks all;
};

}  // namespace

[[gnu::flatten]] Request* gather(coll::Form form, const Operand& send, const BlocksOperand& receive, int root,
                                 Communicator& comm) {
  const Rooted buffers(send, receive, root, comm);
  if (check::is_on) check::gather(buffers.own, buffers.all, root, comm);
  if (profile::is_on) profile::contribute(buffers.own ? *buffers.own : buffers.all[root]);
  return coll::gather(form, buffers.own, buffers.all, root, comm);
}

[[gnu::flatten]] Request* scatter(coll::Form form, const BlocksOperand& send, const Operand& receive,
                                  int root, Communicator& comm) {
  const Rooted buffers(receive, send, root, comm);
  if (check::is_on) check::scatter(buffers.all, buffers.own, root, comm);
  if (profile::is_on) profile::contribute(buffers.own ? *buffers.own : buffers.all[root]);
  return coll::scatter(form, buffers.all, buffers.own, root, comm);
}

[[gnu::flatten]] Request* allgather(coll::Form form, const Operand& send, const BlocksOperand& receive,
                                    Communicator& comm) {
  const coll::Blocks blocks = receive.blocks(comm.remote_size());
  const coll::OptionalBuffer own = own_buffer(send, blocks, comm);
  if (check::is_on) check::allgather(own, blocks, comm);
  if (profile::is_on) profile::contribute(own ? *own : blocks[comm.rank()]);
  return coll::allgather(form, own, blocks, comm);
}

[[gnu::flatten]] Request* alltoall(coll::Form form, const BlocksOperand& send, const BlocksOperand& receive,
                                   Communicator& comm) {
  const coll::Blocks incoming = receive.blocks(comm.remote_size());
  coll::OptionalBlocks outgoing;
  if (!send.is_in_place() || comm.is_inter()) outgoing = send.blocks(comm.remote_size());
  if (outgoing && are_same_blocks(*outgoing, incoming, comm)) outgoing.reset();
  if (check::is_on) check::alltoall(outgoing, incoming, comm);
  if (profile::is_on) profile::distribute(outgoing ? *outgoing : incoming, comm);
  return coll::alltoall(form, outgoing, incoming, comm);
}

[[gnu::flatten]] Request* reduce(coll::Form form, const Operand& send, const Operand& receive,
                                 Argument<MPI_Op> op, int root, Communicator& comm) {
  // With MPI_PROC_NULL this rank only has to count the collective. Any operation that suits Buffer{} will do.
  const Op& operation = root == proc_null ? Op::predefined(Operator::bor) : kind::Reduction::read(op);
  const Buffer output = is_root(root, comm) ? receive.buffer() : Buffer{};
  coll::OptionalBuffer input = Buffer{};
  if (root >= 0) input = is_root(root, comm) ? input_for(send, output, comm) : send.buffer();
  if (check::is_on) check::reduce(input, output, root == proc_null ? nullptr : &operation, root, comm);
  if (profile::is_on) profile::contribute(input.value_or(output));
  return coll::reduce(form, input, output, operation, root, comm);
}

Request* exscan(coll::Form form, const Operand& send, const Operand& receive, const Op& op,
                Communicator& comm) {
  if (comm.rank() != 0 || send.is_in_place())
    return reduce_everywhere(coll::exscan, form, send, receive, op, comm);
  const Buffer input = send.buffer();
  // The other ranks refuse this, and rank 0 must not wait for them.
  if (receive.address.value == send.address.value) check_aliasing(input, input);
  if (check::is_on) check::reduce(input, {}, &op, undefined, comm);
  if (profile::is_on) profile::contribute(input);
  return coll::exscan(form, input, Buffer{nullptr, input.count, input.type}, op, comm);
}

Request* reduce_scatter(coll::Form form, const void* send, const BlocksOperand& receive, const Op& op,
                        Communicator& comm) {
  std::vector<Count> counts(comm.size());
  Count total = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    counts[rank] = receive.count(rank);
    if (__builtin_add_overflow(total, counts[rank], &total))
      fail(ErrorClass::count, "the counts exceed 2^63");
  }
  const auto buffer_of = [&](Argument<const void*> address, Count count) {
    return kind::Data::check(address, {count, "the sum of the counts"}, receive.common.type);
  };
  const Count own = counts[comm.rank()];
  coll::OptionalBuffer input;
  if (send != MPI_IN_PLACE || comm.is_inter()) input = buffer_of({send, "sendbuf"}, total);
  const Buffer output = buffer_of(receive.common.address, input ? own : total).slice(0, own);
  if (input && check_aliasing(*input, output) && !comm.is_inter()) input.reset();
  if (check::is_on) check::reduce_scatter(input, output, counts, op, comm);
  if (profile::is_on) profile::contribute(output.slice(0, total));
  return coll::reduce_scatter(form, input, output, counts, op, comm);
}

}  // namespace skua::bindings
