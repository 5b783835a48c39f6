#include "accelerator/gpu/vendor.hpp"

#include <cstring>
#include <iterator>

namespace skua::accelerator::vendor {
namespace {

struct CudaApi : Api {
  SKUA_DRIVER_FUNCTION(driver_version, cuDriverGetVersion);
  SKUA_DRIVER_FUNCTION(error_text, cuGetErrorString);
  SKUA_DRIVER_FUNCTION(pointer_attributes, cuPointerGetAttributes);
  SKUA_DRIVER_FUNCTION(set_pointer_attribute, cuPointerSetAttribute);
  SKUA_DRIVER_FUNCTION(address_range, cuMemGetAddressRange);
  SKUA_DRIVER_FUNCTION(copy_2d, cuMemcpy2DAsync);
  SKUA_DRIVER_FUNCTION(current_context, cuCtxGetCurrent);
  SKUA_DRIVER_FUNCTION(current_device, cuCtxGetDevice);
  SKUA_DRIVER_FUNCTION(device_uuid, cuDeviceGetUuid_v2);
  SKUA_DRIVER_FUNCTION(device_attribute, cuDeviceGetAttribute);
  SKUA_DRIVER_FUNCTION(primary_state, cuDevicePrimaryCtxGetState);
  SKUA_DRIVER_FUNCTION(retain_primary, cuDevicePrimaryCtxRetain);
  SKUA_DRIVER_FUNCTION(release_primary, cuDevicePrimaryCtxRelease);
  SKUA_DRIVER_FUNCTION(mapped_address, cuMemHostGetDevicePointer);
  SKUA_DRIVER_FUNCTION(stream_context, cuStreamGetCtx);
  SKUA_DRIVER_FUNCTION(capture_status, cuStreamIsCapturing);
  SKUA_DRIVER_FUNCTION(write_value, cuStreamWriteValue32);
  SKUA_DRIVER_FUNCTION(wait_value, cuStreamWaitValue32);
};
const CudaApi* cuda = nullptr;

// Null if all is well.
const char* load_functions() {
  driver_library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (driver_library == nullptr) return strdup(dlerror());
  static const CudaApi functions;
  cuda = &functions;
  int version = 0;
  if (lacks_function || cuda->driver_version(&version) != success || version < 12000) {
    return "libcuda.so.1 is not a driver for CUDA 12 or later";
  }
  return nullptr;
}

// Stream-ordered and VMM memory belong to a device and to no context. Any context that the program has on
// that device will do, and none is created.
Result find_context_on_device(int ordinal, Context& context) {
  CUdevice device = 0;
  CUdevice current = 0;
  if (const Result result = cuda->device_at(&device, ordinal); result != success) return result;
  if (cuda->current_device(&current) == success && current == device) return cuda->current_context(&context);

  unsigned flags = 0;
  int is_active = 0;
  if (cuda->primary_state(device, &flags, &is_active) != success || is_active == 0) {
    return CUDA_ERROR_INVALID_CONTEXT;
  }
  const Result result = cuda->retain_primary(&context, device);
  return result == success ? cuda->release_primary(device) : result;
}

}  // namespace

const Api* open_driver(const char*& reason) {
  static const char* const failure = load_functions();
  reason = failure;
  return failure == nullptr ? cuda : nullptr;
}

const char* describe(Result result) {
  const char* text = nullptr;
  return cuda->error_text(result, &text) == success ? text : "unknown CUDA error";
}

Result find_context(const void* address, Context& context) {
  // The boolean attributes are one byte wide in some drivers and four in others.
  unsigned type = 0;
  unsigned is_managed = 0;
  unsigned is_synchronous = 0;
  int ordinal = 0;
  context = nullptr;
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                      CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                      CU_POINTER_ATTRIBUTE_CONTEXT};
  void* values[] = {&type, &is_managed, &is_synchronous, &ordinal, static_cast<void*>(&context)};
  // This fails until the program has initialised the driver, and until then all memory is the host's.
  if (cuda->pointer_attributes(std::size(values), attributes, values, address_of(address)) != success ||
      (type != CU_MEMORYTYPE_DEVICE && is_managed == 0)) {
    context = nullptr;
    return success;
  }
  if (context == nullptr) return find_context_on_device(ordinal, context);

  // cudaMemcpy may return before its data has arrived. Programs written for other MPIs rely on their
  // turning that off for the buffers that they have seen.
  if (is_synchronous == 0 && is_managed == 0) {
    const unsigned on = 1;
    cuda->set_pointer_attribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address_of(address));
  }
  return success;
}

Result describe_gpu(GpuFacts& facts) {
  CUdevice device = 0;
  const Result result = cuda->current_device(&device);
  return result == success ? describe_gpu(device, facts) : result;
}

Result describe_gpu(Gpu device, GpuFacts& facts) {
  CUuuid uuid;
  if (const Result result = cuda->device_uuid(&uuid, device); result != success) return result;
  static_assert(sizeof uuid == sizeof facts.id);
  std::memcpy(facts.id.data(), &uuid, sizeof uuid);

  facts.number = {MemoryKind::cuda, device};

  int uses_mps = 0;
#if CUDA_VERSION >= 12030
  cuda->device_attribute(&uses_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device);
#endif
  facts.is_time_sliced = uses_mps == 0;
  return success;
}

Result find_exportable(Address address, Allocation& allocation) {
  unsigned is_exportable = 0;
  unsigned long long id = 0;
  CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                      CU_POINTER_ATTRIBUTE_BUFFER_ID};
  void* values[] = {&is_exportable, &id};
  Result result = cuda->pointer_attributes(std::size(values), attributes, values, address);
  if (result != success) return result;
  if (is_exportable == 0) return CUDA_ERROR_NOT_SUPPORTED;

  Address base = 0;
  result = cuda->address_range(&base, &allocation.bytes, address);
  allocation.base = pointer_to(base);
  allocation.id = id;
  return result;
}

Result copy_rows(const Rows& rows, Stream stream) {
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.srcDevice = address_of(rows.from);
  copy.srcPitch = rows.from_pitch;
  copy.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  copy.dstDevice = address_of(rows.to);
  copy.dstPitch = rows.to_pitch;
  copy.WidthInBytes = rows.width;
  copy.Height = rows.count;
  return cuda->copy_2d(&copy, stream);
}

Result find_stream_context(Stream stream, Context& context) { return cuda->stream_context(stream, &context); }

Result find_mapping(std::byte* pinned, Address& mapped) { return cuda->mapped_address(&mapped, pinned, 0); }

Result is_capturing(Stream stream, bool& answer) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const Result result = cuda->capture_status(stream, &status);
  answer = status != CU_STREAM_CAPTURE_STATUS_NONE;
  return result;
}

// The default includes a fence for the stream's earlier writes.
Result write_word(Stream stream, Address word, std::uint32_t value) {
  return cuda->write_value(stream, word, value, CU_STREAM_WRITE_VALUE_DEFAULT);
}

Result await_word(Stream stream, Address word, std::uint32_t value) {
  return cuda->wait_value(stream, word, value, CU_STREAM_WAIT_VALUE_GEQ);
}

}  // namespace skua::accelerator::vendor
