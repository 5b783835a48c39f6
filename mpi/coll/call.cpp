#include "mpi/coll/call.hpp"

#include <algorithm>

#include "transport/processes.hpp"

namespace skua::coll {

Team::Team(const Communicator& comm) : port_(comm, Traffic::collective), size_(comm.remote_size()) {
  if (comm.is_inter()) local_port_.emplace(comm, Traffic::local_collective);
  const std::vector<ProcessId>& members = comm.group().members();
  can_share_board_ = !comm.is_inter() && size_ > 1 &&
                     std::all_of(members.begin(), members.end(),
                                 [](ProcessId id) { return transport::shares_memory_with(id); });
}

std::size_t fit(const Call& call, std::size_t bytes, std::size_t room) {
  if (bytes <= room) return bytes;
  call.schedule.defer(
      Error(ErrorClass::truncate, concat(bytes, " bytes are sent, but the receive buffer holds ", room)));
  return room;
}

void copy_own_block(const Call& call, const Buffer& from, const Buffer& to) {
  const std::size_t bytes = fit(call, from.bytes(), to.bytes());
  if (from.is_plain() && to.is_plain()) return copy_bytes(to.data(), from.data(), bytes);
  copy(from, to, bytes);
}

}  // namespace skua::coll
