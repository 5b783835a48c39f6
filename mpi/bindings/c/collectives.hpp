#pragma once

#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/bindings/kinds/operands.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/check/collectives.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/profile/profile.hpp"

// Each of these checks the arguments that have meaning on this rank, and starts the collective.
namespace skua::bindings {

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
