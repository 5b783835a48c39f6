#include "mpi/bindings/c/collectives.hpp"

namespace skua::bindings {
namespace {

bool is_root(int root, const Communicator& comm) {
  return root == (comm.is_inter() ? root_rank : comm.rank());
}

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

Request* gather(coll::Form form, const Operand& send, const BlocksOperand& receive, int root,
                Communicator& comm) {
  const Rooted buffers(send, receive, root, comm);
  return coll::gather(form, buffers.own, buffers.all, root, comm);
}

Request* scatter(coll::Form form, const BlocksOperand& send, const Operand& receive, int root,
                 Communicator& comm) {
  const Rooted buffers(receive, send, root, comm);
  return coll::scatter(form, buffers.all, buffers.own, root, comm);
}

Request* allgather(coll::Form form, const Operand& send, const BlocksOperand& receive, Communicator& comm) {
  const coll::Blocks blocks = receive.blocks(comm.remote_size());
  return coll::allgather(form, own_buffer(send, blocks, comm), blocks, comm);
}

Request* alltoall(coll::Form form, const BlocksOperand& send, const BlocksOperand& receive,
                  Communicator& comm) {
  const coll::Blocks incoming = receive.blocks(comm.remote_size());
  if (send.is_in_place() && !comm.is_inter()) return coll::alltoall(form, std::nullopt, incoming, comm);
  const coll::OptionalBlocks outgoing = send.blocks(comm.remote_size());
  const bool in_place = are_same_blocks(*outgoing, incoming, comm);
  return coll::alltoall(form, in_place ? std::nullopt : outgoing, incoming, comm);
}

Request* reduce(coll::Form form, const Operand& send, const Operand& receive, Argument<MPI_Op> op, int root,
                Communicator& comm) {
  // This rank only has to count the collective. Any operation that suits Buffer{} will do.
  if (root == proc_null) return coll::reduce(form, Buffer{}, {}, Op::predefined(Operator::bor), root, comm);
  const Op& operation = kind::Reduction::read(op);
  if (!is_root(root, comm)) return coll::reduce(form, send.buffer(), {}, operation, root, comm);
  const Buffer output = receive.buffer();
  return coll::reduce(form, comm.is_inter() ? Buffer{} : input_for(send, output, comm), output, operation,
                      root, comm);
}

Request* exscan(coll::Form form, const Operand& send, const Operand& receive, const Op& op,
                Communicator& comm) {
  if (comm.rank() != 0 || send.is_in_place())
    return reduce_everywhere(coll::exscan, form, send, receive, op, comm);
  const Buffer input = send.buffer();
  // The other ranks refuse this, and rank 0 must not wait for them.
  if (receive.address.value == send.address.value) check_aliasing(input, input);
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
  const auto check = [&](Argument<const void*> address, Count count) {
    return kind::Data::check(address, {count, "the sum of the counts"}, receive.common.type);
  };
  const Count own = counts[comm.rank()];
  if (send == MPI_IN_PLACE && !comm.is_inter()) {
    return coll::reduce_scatter(form, std::nullopt, check(receive.common.address, total).slice(0, own),
                                counts, op, comm);
  }
  const Buffer input = check({send, "sendbuf"}, total);
  const Buffer output = check(receive.common.address, own);
  const bool in_place = check_aliasing(input, output) && !comm.is_inter();
  return coll::reduce_scatter(form, in_place ? coll::OptionalBuffer() : input, output, counts, op, comm);
}

}  // namespace skua::bindings
