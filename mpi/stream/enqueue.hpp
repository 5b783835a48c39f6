#pragma once

#include "mpi/coll/collectives.hpp"
#include "mpi/stream/progress.hpp"

// Communication in the order of a GPU stream. These return at once. The communicator must have such a stream.
namespace skua::stream {

void send(const Buffer& buffer, int destination, int tag, Communicator& comm, Report report);
void receive(const Buffer& buffer, int source, int tag, Communicator& comm, Report report);
void allreduce(const coll::OptionalBuffer& send, const Buffer& receive, const Op& op, Communicator& comm,
               Report report);

// Only wait() can end these requests.
Request& isend(const Buffer& buffer, int destination, int tag, Communicator& comm);
Request& ireceive(const Buffer& buffer, int source, int tag, Communicator& comm);

struct Wait {
  Request* request;
  Report report;
};
// Holds the stream of the requests until all are complete, and destroys them.
void wait(std::span<Wait> waits);

}  // namespace skua::stream
