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

// What a worker shares with its links.
struct Station {
  ucp_worker_h worker = nullptr;
  Listener* listener = nullptr;
  ucs_status_t failure = UCS_OK;

  bool succeeds(ucs_status_t status) {
    if (status != UCS_OK) failure = status;
    return status == UCS_OK;
  }
};

}  // namespace skua::transport::ucx
