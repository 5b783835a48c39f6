#pragma once

#include <cuda.h>

#include "accelerator/gpu/driver_library.hpp"
#include "accelerator/interface.hpp"

// The CUDA driver API under the names that accelerator/gpu uses. Each vendor has a header like this one.
namespace skua::accelerator::vendor {

using Result = CUresult;
using Gpu = CUdevice;
using Context = CUcontext;
using Stream = CUstream;
using Module = CUmodule;
using Function = CUfunction;
using Address = CUdeviceptr;
using IpcHandle = CUipcMemHandle;
using CaptureMode = CUstreamCaptureMode;

inline constexpr Result success = CUDA_SUCCESS;
inline constexpr Result out_of_memory = CUDA_ERROR_OUT_OF_MEMORY;
inline constexpr CaptureMode capture_relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
inline constexpr unsigned stream_non_blocking = CU_STREAM_NON_BLOCKING;
inline constexpr unsigned pin_for_all_contexts = CU_MEMHOSTREGISTER_PORTABLE;
inline constexpr unsigned pin_and_map = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
inline constexpr const char* stream_type = "cudaStream_t";
inline constexpr unsigned import_with_peer_access = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;

struct Api {
  SKUA_DRIVER_FUNCTION(initialise, cuInit);
  SKUA_DRIVER_FUNCTION(count_devices, cuDeviceGetCount);
  SKUA_DRIVER_FUNCTION(device_at, cuDeviceGet);
  SKUA_DRIVER_FUNCTION(device_name, cuDeviceGetName);
  SKUA_DRIVER_FUNCTION(device_bus_id, cuDeviceGetPCIBusId);
  SKUA_DRIVER_FUNCTION(can_access_peer, cuDeviceCanAccessPeer);
  SKUA_DRIVER_FUNCTION(context_id, cuCtxGetId);
  SKUA_DRIVER_FUNCTION(push_context, cuCtxPushCurrent);
  SKUA_DRIVER_FUNCTION(pop_context, cuCtxPopCurrent);
  SKUA_DRIVER_FUNCTION(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
  SKUA_DRIVER_FUNCTION(stream_priorities, cuCtxGetStreamPriorityRange);
  SKUA_DRIVER_FUNCTION(create_stream, cuStreamCreateWithPriority);
  SKUA_DRIVER_FUNCTION(wait_for_stream, cuStreamSynchronize);
  SKUA_DRIVER_FUNCTION(allocate, cuMemAlloc);
  SKUA_DRIVER_FUNCTION(release, cuMemFree);
  SKUA_DRIVER_FUNCTION(pin, cuMemHostRegister);
  SKUA_DRIVER_FUNCTION(unpin, cuMemHostUnregister);
  SKUA_DRIVER_FUNCTION(export_memory, cuIpcGetMemHandle);
  SKUA_DRIVER_FUNCTION(import_memory, cuIpcOpenMemHandle);
  SKUA_DRIVER_FUNCTION(close_import, cuIpcCloseMemHandle);
  SKUA_DRIVER_FUNCTION(copy, cuMemcpyAsync);
  SKUA_DRIVER_FUNCTION(load_module, cuModuleLoadData);
  SKUA_DRIVER_FUNCTION(find_kernel, cuModuleGetFunction);
  SKUA_DRIVER_FUNCTION(launch, cuLaunchKernel);
};

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
inline std::byte* pointer_to(Address address) { return reinterpret_cast<std::byte*>(address); }

}  // namespace skua::accelerator::vendor
