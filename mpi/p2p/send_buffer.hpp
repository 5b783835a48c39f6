#pragma once

#include <optional>

#include "mpi/core/request.hpp"
#include "mpi/datatype/buffer.hpp"

// The buffers of buffered sends. `owner` is the send_buffer of a communicator or a session, or
// process_send_buffer().
namespace skua::p2p {

struct Attachment {
  void* address = nullptr;
  std::size_t bytes = 0;
  // MPI_BUFFER_AUTOMATIC: there is no limit, and the rest is ignored.
  bool automatic = false;
};

ExtensionSlot& process_send_buffer();

// Throws MPI_ERR_BUFFER if one is attached already.
void attach_buffer(ExtensionSlot& owner, const Attachment& attachment);
// Waits for the buffer's messages to leave. Returns nothing if no buffer was attached.
std::optional<Attachment> detach_buffer(ExtensionSlot& owner);
void flush_buffer(ExtensionSlot& owner);
Request& iflush_buffer(ExtensionSlot& owner);

// These send a copy of the data, charged to the communicator's, the session's or the process's buffer.
// They need the lane's lock.
void send_buffered(const Buffer& buffer, int destination, int tag, Communicator& comm);
Request& isend_buffered(const Buffer& buffer, int destination, int tag, Communicator& comm);
Request& send_buffered_init(const Buffer& buffer, int destination, int tag, Communicator& comm);

}  // namespace skua::p2p
