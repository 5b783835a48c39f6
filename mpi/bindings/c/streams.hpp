#pragma once

#include "mpi/bindings/c/collectives.hpp"
#include "mpi/bindings/c/completion.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/stream/enqueue.hpp"
#include "mpi/stream/stream.hpp"

namespace skua::bindings {

template <>
struct HandleTraits<stream::Stream> {
  using Handle = MPIX_Stream;
  static constexpr int kind = 15;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPIX_Stream};
  static constexpr HandleWords words = {ErrorClass::arg, "stream", "MPIX_STREAM_NULL"};
};

namespace kind {

using StreamObject = Object<stream::Stream>;

// As a result it is a copy of the program's handle, and not one more to free.
struct StreamOrNull {
  static stream::Stream* read(Argument<MPIX_Stream> handle) {
    return handle.value == MPIX_STREAM_NULL ? nullptr : &StreamObject::read(handle);
  }
  static MPIX_Stream write(const stream::Stream* stream) {
    return handle_of<stream::Stream>(stream != nullptr ? stream->index() : 0);
  }
};

}  // namespace kind

inline std::span<const std::byte> hex_operand(const void* value, Count bytes) {
  constexpr int most = MPI_MAX_INFO_VAL / 2;
  if (bytes > most) fail(ErrorClass::info_value, "value_size is ", bytes, "; it must be from 0 to ", most);
  return elements(Argument<const std::byte*>{static_cast<const std::byte*>(value), "value"}, bytes);
}

inline Ref<Communicator> with_stream(Communicator& parent, stream::Stream* stream) {
  Ref<Communicator> child = comm::dup(parent);
  stream::Stream::attach(*child, {&stream, 1});
  return child;
}

// By the time an enqueued operation fails, its call has returned. So the error goes to the status, too.
inline stream::Report report_to(const char* function, StatusOut status = StatusOut(nullptr)) {
  return [function, status](const Outcome& outcome) {
    status = outcome.status;
    try {
      if (outcome.failure) throw_failure(*outcome.failure);
      status.set_error(MPI_SUCCESS);
    } catch (const RequestFailure&) {
      status.set_error(report_failure(function));
    }
  };
}

inline void enqueue_wait(const char* function, std::span<MPI_Request> handles, auto status_at) {
  std::vector<stream::Wait> waits;
  for (std::size_t position = 0; position < handles.size(); ++position) {
    if (handles[position] == MPI_REQUEST_NULL) {
      status_at(position).set_empty();
    } else {
      Request& request = kind::RequestHandle::read({handles[position], "request"});
      waits.push_back({&request, report_to(function, status_at(position))});
    }
  }
  stream::wait(waits);
  std::ranges::fill(handles, MPI_REQUEST_NULL);
}

inline void enqueue_allreduce(const Operand& send, const Operand& receive, const Op& op, Communicator& comm) {
  const Buffer output = receive.buffer();
  stream::allreduce(input_for(send, output, comm), output, op, comm, report_to("MPIX_Allreduce_enqueue"));
}

}  // namespace skua::bindings
