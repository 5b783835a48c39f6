#pragma once

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/p2p/p2p.hpp"
#include "mpi/p2p/send_buffer.hpp"
#include "mpi/p2p/short_cuts.hpp"

namespace skua::bindings {

// The status of a blocking receive. The program gets it even if the receive throws, as a truncated one does.
class Receipt {
 public:
  explicit Receipt(StatusOut out) : out_(out) {}
  Receipt(const Receipt&) = delete;
  ~Receipt() { out_ = status_; }

  operator Status&() { return status_; }

 private:
  StatusOut out_;
  Status status_;
};

// Receiving a message uses up its handle, even if it fails.
void consume(const InOut<kind::MessageHandle, MPI_Message>& handle, auto receive) {
  const Ref message(&*handle);
  free_any_handle(handle);
  try {
    receive(*message);
  } catch (const Error& error) {
    throw RequestFailure{error, message->communicator};
  }
}

inline void attach_buffer(ExtensionSlot& owner, void* address, Count bytes) {
  if (address == nullptr && bytes > 0) fail(ErrorClass::buffer, "buffer is NULL, but size is ", bytes);
  p2p::attach_buffer(owner, {address, static_cast<std::size_t>(bytes), address == MPI_BUFFER_AUTOMATIC});
}

inline Count detach_buffer(ExtensionSlot& owner, void*& address) {
  const p2p::Attachment attachment = p2p::detach_buffer(owner).value_or(p2p::Attachment{});
  address = attachment.automatic ? MPI_BUFFER_AUTOMATIC : attachment.address;
  return attachment.automatic ? 0 : static_cast<Count>(attachment.bytes);
}

}  // namespace skua::bindings
