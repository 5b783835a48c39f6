#pragma once

#include <vector>

#include "mpi/core/request.hpp"
#include "mpi/datatype/buffer.hpp"

// Partitioned communication. `first` is the first of the partitions, and a rank may be proc_null.
namespace skua::p2p {

Request& partitioned_send_init(const Buffer& first, int partitions, int destination, int tag,
                               Communicator& comm);
Request& partitioned_receive_init(const Buffer& first, int partitions, int source, int tag,
                                  Communicator& comm);

// If one of these throws, it has marked no partition.
void mark_ready(Request& send, int partition);
void mark_ready(Request& send, int low, int high);
void mark_ready(Request& send, std::vector<int> partitions);

bool has_arrived(Request& receive, int partition);

}  // namespace skua::p2p
