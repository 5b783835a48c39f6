#pragma once

#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/bindings/kinds/operands.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/check/collectives.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/coll/skipping.hpp"
#include "mpi/profile/profile.hpp"

namespace skua::bindings {

// These say whether a call is one for coll::skip. They leave any doubtful argument to the functions below.

inline bool is_idle(const Communicator& comm, const auto&... operands) {
  return (operands.is_empty(comm.remote_size()) && ...) && coll::may_skip(comm);
}

inline bool is_idle_with_root(const Communicator& comm, int root, const Operand& own, const auto& blocks) {
  return is_idle(comm, own) && (root != comm.rank() || blocks.is_empty(comm.remote_size()));
}

inline bool is_idle_with_op(const Communicator& comm, const Op& op, const auto& operand) {
  const Datatype* type = operand.has_no_elements(comm.size()) ? operand.datatype() : nullptr;
  return type != nullptr && type->supports(op.kind()) && coll::may_skip(comm);
}

inline bool is_idle_with_op(const Communicator& comm, Argument<MPI_Op> handle, const Operand& operand) {
  const Op* op = operand.count.value == 0 ? find_object<Op>(handle.value) : nullptr;
  return op != nullptr && !op->is_one_sided_only() && is_idle_with_op(comm, *op, operand);
}

// Each of these checks the arguments that have meaning on this rank, and starts the collective.

inline Request* bcast(coll::Form form, const Operand& operand, int root, Communicator& comm) {
  const Buffer data = root == proc_null ? Buffer{} : operand.buffer();
  if (check::is_on) check::bcast(data, root, comm);
  if (profile::is_on) profile::contribute(data);
  return coll::bcast(form, data, root, comm);
}

Request* gather(coll::Form form, const Operand& send, const BlocksOperand& receive, int root,
                Communicator& comm);
Request* scatter(coll::Form form, const BlocksOperand& send, const Operand& receive, int root,
                 Communicator& comm);
Request* allgather(coll::Form form, const Operand& send, const BlocksOperand& receive, Communicator& comm);
Request* alltoall(coll::Form form, const BlocksOperand& send, const BlocksOperand& receive,
                  Communicator& comm);
Request* reduce(coll::Form form, const Operand& send, const Operand& receive, Argument<MPI_Op> op, int root,
                Communicator& comm);
Request* exscan(coll::Form form, const Operand& send, const Operand& receive, const Op& op,
                Communicator& comm);
Request* reduce_scatter(coll::Form form, const void* send, const BlocksOperand& receive, const Op& op,
                        Communicator& comm);

// The send buffer of a reduction whose receive buffer, with the same count and type, has been checked.
inline coll::OptionalBuffer input_for(const Operand& send, const Buffer& output, const Communicator& comm) {
  if (send.is_in_place() && !comm.is_inter()) return std::nullopt;
  check_address(send.address, output.count, *output.type);
  const Buffer input = Buffer::of(send.address.value, output.count, *output.type);
  if (check_aliasing(input, output) && !comm.is_inter()) return std::nullopt;
  return input;
}

// For the reductions in which every rank both gives and gets.
inline Request* reduce_everywhere(decltype(coll::allreduce) run, coll::Form form, const Operand& send,
                                  const Operand& receive, const Op& op, Communicator& comm) {
  const Buffer output = receive.buffer();
  const coll::OptionalBuffer input = input_for(send, output, comm);
  if (check::is_on) check::reduce(input, output, &op, undefined, comm);
  if (profile::is_on) profile::contribute(output);
  return run(form, input, output, op, comm);
}

}  // namespace skua::bindings
