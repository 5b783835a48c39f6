#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <string>

// Chooses the libfabric provider, and tells it which of its demands this component meets.
namespace skua::transport::ofi {

struct FreeInfo {
  void operator()(fi_info* info) const { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

bool uses_sockets(const fi_info& info);
bool uses_rxm(const fi_info& info);
inline bool uses_plain_sockets(const fi_info& info) { return uses_sockets(info) && !uses_rxm(info); }

// Null on failure, with the cause in `reason`.
Info choose_provider(bool wants_device_memory, std::string& reason);

}  // namespace skua::transport::ofi
