#pragma once

#include <ucp/api/ucp.h>

#include "transport/network/interface.hpp"

namespace skua::transport::ucx {

using namespace network;

// The id of the one active message.
inline constexpr unsigned frame_id = 0;

inline ucs_memory_type_t type_of(const Memory& memory) {
  if (memory.gpu.kind == MemoryKind::cuda) return UCS_MEMORY_TYPE_CUDA;
  return memory.gpu.kind == MemoryKind::rocm ? UCS_MEMORY_TYPE_ROCM : UCS_MEMORY_TYPE_HOST;
}

// For a send that is either done on return or not begun.
inline constexpr ucp_request_param_t at_once{
    .op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
    .memory_type = UCS_MEMORY_TYPE_HOST};

// What a worker shares with its links.
struct Station {
  ucp_worker_h worker = nullptr;
  Listener* listener = nullptr;
  ucs_status_t failure = UCS_OK;
  bool has_only_sockets = false;

  // For a frame whose body follows its head. False if it is too short to be one.
  bool report_joined(std::span<const std::byte> frame, Loan loan) const {
    if (frame.size() < Worker::head_bytes) return false;
    listener->on_frame(frame.first(Worker::head_bytes), frame.subspan(Worker::head_bytes), loan);
    return true;
  }

  bool succeeds(ucs_status_t status) {
    if (status != UCS_OK) failure = status;
    return status == UCS_OK;
  }
};

}  // namespace skua::transport::ucx
