#pragma once

#include <hip/hip_runtime_api.h>

#include "accelerator/gpu/driver_library.hpp"
#include "accelerator/interface.hpp"

// HIP under the names that accelerator/gpu uses. cuda/vendor.hpp says what they mean.
namespace skua::accelerator::vendor {

using Result = hipError_t;
using Gpu = hipDevice_t;
// HIP has one context for each device, so this stands for the device's number.
using Context = struct DeviceNumber*;
using Stream = hipStream_t;
using Module = hipModule_t;
using Function = hipFunction_t;
using Address = hipDeviceptr_t;
using IpcHandle = hipIpcMemHandle_t;
using CaptureMode = hipStreamCaptureMode;

inline constexpr Result success = hipSuccess;
inline constexpr Result out_of_memory = hipErrorOutOfMemory;
inline constexpr CaptureMode capture_relaxed = hipStreamCaptureModeRelaxed;
inline constexpr unsigned stream_non_blocking = hipStreamNonBlocking;
inline constexpr unsigned pin_for_all_contexts = hipHostRegisterPortable;
inline constexpr unsigned pin_and_map = hipHostRegisterPortable | hipHostRegisterMapped;
inline constexpr const char* stream_type = "hipStream_t";
inline constexpr unsigned import_with_peer_access = hipIpcMemLazyEnablePeerAccess;

struct Api {
  SKUA_DRIVER_FUNCTION(initialise, hipInit);
  SKUA_DRIVER_FUNCTION(count_devices, hipGetDeviceCount);
  SKUA_DRIVER_FUNCTION(device_at, hipDeviceGet);
  SKUA_DRIVER_FUNCTION(device_name, hipDeviceGetName);
  SKUA_DRIVER_FUNCTION(device_bus_id, hipDeviceGetPCIBusId);
  SKUA_DRIVER_FUNCTION(can_access_peer, hipDeviceCanAccessPeer);
  SKUA_DRIVER_FUNCTION(exchange_capture_mode, hipThreadExchangeStreamCaptureMode);
  SKUA_DRIVER_FUNCTION(stream_priorities, hipDeviceGetStreamPriorityRange);
  SKUA_DRIVER_FUNCTION(create_stream, hipStreamCreateWithPriority);
  SKUA_DRIVER_FUNCTION(wait_for_stream, hipStreamSynchronize);
  SKUA_DRIVER_FUNCTION(release, hipFree);
  SKUA_DRIVER_FUNCTION(pin, hipHostRegister);
  SKUA_DRIVER_FUNCTION(unpin, hipHostUnregister);
  SKUA_DRIVER_FUNCTION(export_memory, hipIpcGetMemHandle);
  SKUA_DRIVER_FUNCTION(import_memory, hipIpcOpenMemHandle);
  SKUA_DRIVER_FUNCTION(close_import, hipIpcCloseMemHandle);
  SKUA_DRIVER_FUNCTION(load_module, hipModuleLoadData);
  SKUA_DRIVER_FUNCTION(find_kernel, hipModuleGetFunction);
  SKUA_DRIVER_FUNCTION(launch, hipModuleLaunchKernel);

  static Result context_id(Context context, unsigned long long* id);
  static Result push_context(Context context);
  static Result pop_context(Context* context);
  static Result allocate(Address* address, std::size_t bytes);
  static Result copy(Address to, Address from, std::size_t bytes, Stream stream);
};

inline Address address_of(const void* pointer) { return const_cast<void*>(pointer); }
inline std::byte* pointer_to(Address address) { return static_cast<std::byte*>(address); }

}  // namespace skua::accelerator::vendor
