// A libcuda.so.1 with two GPUs in host memory, for the real CUDA component to run on. It keeps the rules of
// contexts: memory and streams serve only in their own. It runs no kernel and exports no memory.

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "accelerator/gpu/driver_library.hpp"

struct CUctx_st {
  CUdevice device;
  bool is_active;
};

namespace {

// Set in the addresses of device memory, so that the CPU cannot use them.
constexpr CUdeviceptr device_mark = 1ULL << 52;
void* behind(CUdeviceptr address) { return reinterpret_cast<void*>(address & ~device_mark); }

struct Allocation {
  void* memory;
  std::size_t bytes;
  CUcontext context;
  bool is_stream_ordered;
};

std::array<CUctx_st, 2> primaries{{{0, false}, {1, false}}};
auto& allocations = *new std::map<CUdeviceptr, Allocation>;
thread_local std::vector<CUcontext> contexts = {nullptr};

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = static_cast<T>(value);
  return CUDA_SUCCESS;
}

const Allocation* allocation_at(CUdeviceptr address) {
  auto entry = allocations.upper_bound(address);
  if (entry == allocations.begin()) return nullptr;
  --entry;
  return address - entry->first < entry->second.bytes ? &entry->second : nullptr;
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes, bool is_stream_ordered) {
  if (contexts.back() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  void* memory = std::malloc(bytes);
  *address = reinterpret_cast<CUdeviceptr>(memory) | device_mark;
  allocations[*address] = {memory, bytes, contexts.back(), is_stream_ordered};
  return CUDA_SUCCESS;
}

// A stream is its context, and the default one is null.
CUresult use(CUstream stream) {
  const bool is_own = stream == nullptr || reinterpret_cast<CUcontext>(stream) == contexts.back();
  return contexts.back() != nullptr && is_own ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuGetErrorString(CUresult /*error*/, const char** text) { return give(text, "the double refuses"); }
CUresult cuDeviceGetCount(int* count) { return give(count, primaries.size()); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute /*which*/, CUdevice /*device*/) {
  return give(value, 0);
}
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  return give(uuid, CUuuid{{static_cast<char>(device + 1)}});
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* is_active) {
  return give(is_active, primaries.at(device).is_active);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  primaries.at(device).is_active = true;
  return give(context, &primaries.at(device));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) { return CUDA_SUCCESS; }

// Later headers declare only later forms of it.
extern "C" [[gnu::visibility("default")]] CUresult create_context(CUcontext*, unsigned,
                                                                  CUdevice) asm("cuCtxCreate_v2");
CUresult create_context(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  static CUctx_st only{device, true};
  return give(context, contexts.emplace_back(&only));
}
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, contexts.back()); }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return give(id, reinterpret_cast<std::uintptr_t>(context));
}
CUresult cuCtxGetDevice(CUdevice* device) {
  return contexts.back() != nullptr ? give(device, contexts.back()->device) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxPushCurrent(CUcontext context) { return give(&contexts.emplace_back(), context); }
CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = contexts.back();
  contexts.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { return CUDA_SUCCESS; }
CUresult cuCtxGetStreamPriorityRange(int* /*least*/, int* /*greatest*/) { return use(nullptr); }
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned /*flags*/, int /*priority*/) {
  return give(stream, reinterpret_cast<CUstream>(contexts.back()));
}
CUresult cuStreamSynchronize(CUstream stream) { return use(stream); }

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) { return allocate(address, bytes, false); }
CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t bytes, CUstream /*stream*/) {
  return allocate(address, bytes, true);
}
CUresult cuMemFree(CUdeviceptr address) {
  std::free(allocations.extract(address).mapped().memory);
  return CUDA_SUCCESS;
}
CUresult cuMemHostRegister(void* /*memory*/, std::size_t /*bytes*/, unsigned /*flags*/) {
  return use(nullptr);
}
CUresult cuMemHostUnregister(void* /*memory*/) { return use(nullptr); }

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* names, void** values,
                                CUdeviceptr address) {
  const Allocation* found = allocation_at(address);
  for (unsigned index = 0; found != nullptr && index < count; ++index) {
    if (names[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      give(static_cast<unsigned*>(values[index]), CU_MEMORYTYPE_DEVICE);
    if (names[index] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      give(static_cast<int*>(values[index]), found->context->device);
    if (names[index] == CU_POINTER_ATTRIBUTE_CONTEXT && !found->is_stream_ordered)
      give(static_cast<CUcontext*>(values[index]), found->context);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  for (const Allocation* side : {allocation_at(to), allocation_at(from)}) {
    if (side != nullptr && side->context != contexts.back()) return CUDA_ERROR_INVALID_CONTEXT;
  }
  std::memcpy(behind(to), behind(from), bytes);
  return use(stream);
}
CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* copy, CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  for (std::size_t row = 0; row < copy->Height && result == CUDA_SUCCESS; ++row) {
    result = cuMemcpyAsync(copy->dstDevice + row * copy->dstPitch, copy->srcDevice + row * copy->srcPitch,
                           copy->WidthInBytes, stream);
  }
  return result;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

// The component wants these to exist.
#define REFUSE(name)                                                                        \
  extern "C" [[gnu::visibility("default")]] CUresult refuse_##name() asm(SKUA_QUOTE(name)); \
  CUresult refuse_##name() { return CUDA_ERROR_NOT_SUPPORTED; }
REFUSE(cuDeviceGetName)
REFUSE(cuDeviceGetPCIBusId)
REFUSE(cuDeviceCanAccessPeer)
REFUSE(cuIpcGetMemHandle)
REFUSE(cuIpcOpenMemHandle)
REFUSE(cuIpcCloseMemHandle)
REFUSE(cuModuleLoadData)
REFUSE(cuModuleGetFunction)
REFUSE(cuLaunchKernel)
REFUSE(cuPointerSetAttribute)
REFUSE(cuMemGetAddressRange)
REFUSE(cuMemHostGetDevicePointer)
REFUSE(cuStreamGetCtx)
REFUSE(cuStreamIsCapturing)
REFUSE(cuStreamWriteValue32)
REFUSE(cuStreamWaitValue32)
