#include "accelerator/gpu/vendor.hpp"

#include <unistd.h>

#include <cstring>
#include <vector>

// Constants change their values between major versions, so only the header's own will do.
#define SKUA_HIP_LIBRARY(major) "libamdhip64.so." SKUA_QUOTE(major)

namespace skua::accelerator::vendor {
namespace {

struct HipApi : Api {
  SKUA_DRIVER_FUNCTION(error_text, hipGetErrorString);
  SKUA_DRIVER_FUNCTION(pointer_attributes, hipDrvPointerGetAttributes);
  SKUA_DRIVER_FUNCTION(address_range, hipMemGetAddressRange);
  SKUA_DRIVER_FUNCTION(allocate_with_flags, hipExtMallocWithFlags);
  SKUA_DRIVER_FUNCTION(copy_1d, hipMemcpyAsync);
  SKUA_DRIVER_FUNCTION(copy_2d, hipMemcpy2DAsync);
  SKUA_DRIVER_FUNCTION(current_device, hipGetDevice);
  SKUA_DRIVER_FUNCTION(set_device, hipSetDevice);
  SKUA_DRIVER_FUNCTION(mapped_address, hipHostGetDevicePointer);
  SKUA_DRIVER_FUNCTION(stream_device, hipGetStreamDeviceId);
  SKUA_DRIVER_FUNCTION(capture_status, hipStreamIsCapturing);
  SKUA_DRIVER_FUNCTION(write_value, hipStreamWriteValue32);
  SKUA_DRIVER_FUNCTION(wait_value, hipStreamWaitValue32);
};
const HipApi* hip = nullptr;

thread_local std::vector<int> earlier_devices;

// Null if all is well. Any call of HIP's would start it, so the kernel is asked whether there is a GPU.
const char* load_functions() {
  driver_library = dlopen(SKUA_HIP_LIBRARY(HIP_VERSION_MAJOR), RTLD_LAZY | RTLD_LOCAL);
  if (driver_library == nullptr) return strdup(dlerror());
  static const HipApi functions;
  hip = &functions;
  if (lacks_function) return SKUA_HIP_LIBRARY(HIP_VERSION_MAJOR) " is older than HIP 5.2";
  return access("/dev/kfd", R_OK | W_OK) == 0 ? nullptr : "no AMD GPU: /dev/kfd is missing or not allowed";
}

// Unlike hipPointerGetAttributes, this records no error for the program to find if the memory is the host's.
// Attributes may be narrower than T, which is why `value` starts as 0.
template <class T>
T attribute_of(const void* address, hipPointer_attribute attribute, T value = 0) {
  void* values[] = {&value};
  hip->pointer_attributes(1, &attribute, values, address_of(address));
  return value;
}

bool is_managed(const void* address) {
  return attribute_of<unsigned>(address, HIP_POINTER_ATTRIBUTE_IS_MANAGED) != 0;
}

Context context_of(std::intptr_t device) { return reinterpret_cast<Context>(device + 1); }
int device_of(Context context) { return static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1); }

}  // namespace

Result Api::context_id(Context context, unsigned long long* id) {
  *id = device_of(context);
  return success;
}

Result Api::push_context(Context context) {
  int earlier = 0;
  Result result = hip->current_device(&earlier);
  if (result == success) result = hip->set_device(device_of(context));
  if (result == success) earlier_devices.push_back(earlier);
  return result;
}

Result Api::pop_context(Context* /*context*/) {
  const int earlier = earlier_devices.back();
  earlier_devices.pop_back();
  return hip->set_device(earlier);
}

Result Api::allocate(Address* address, std::size_t bytes) {
  return hip->allocate_with_flags(address, bytes, hipDeviceMallocDefault);
}

Result Api::copy(Address to, Address from, std::size_t bytes, Stream stream) {
  return hip->copy_1d(to, from, bytes, hipMemcpyDefault, stream);
}

const Api* open_driver(const char*& reason) {
  static const char* const failure = load_functions();
  reason = failure;
  return failure == nullptr ? hip : nullptr;
}

const char* describe(Result result) { return hip->error_text(result); }

Result find_context(const void* address, Context& context) {
  // The type is asked second, because HIP takes an address that it does not know for an array's, and reads
  // it.
  const int device =
      address != nullptr ? attribute_of(address, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, -1) : -1;
  const bool is_on_device =
      device >= 0 &&
      (attribute_of<unsigned>(address, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE) == hipMemoryTypeDevice ||
       is_managed(address));
  context = is_on_device ? context_of(device) : nullptr;
  return success;
}

// Not every AMD GPU has a UUID, and processes have queues of their own on one, so they take no turns.
Result describe_gpu(Gpu device, GpuFacts& facts) {
  facts = {.number = {MemoryKind::rocm, device}};
  return hip->device_bus_id(reinterpret_cast<char*>(facts.id.data()), sizeof facts.id, device);
}

Result describe_gpu(GpuFacts& facts) {
  int device = 0;
  const Result result = hip->current_device(&device);
  return result == success ? describe_gpu(device, facts) : result;
}

// HIP cannot say what may be exported. Other kinds of memory fail at hipIpcGetMemHandle.
Result find_exportable(Address address, Allocation& allocation) {
  if (is_managed(address)) return hipErrorNotSupported;
  Address base = nullptr;
  const Result result = hip->address_range(&base, &allocation.bytes, address);
  allocation.base = pointer_to(base);
  allocation.id = attribute_of<std::uint64_t>(address, HIP_POINTER_ATTRIBUTE_BUFFER_ID);
  return result;
}

Result copy_rows(const Rows& rows, Stream stream) {
  return hip->copy_2d(rows.to, rows.to_pitch, rows.from, rows.from_pitch, rows.width, rows.count,
                      hipMemcpyDefault, stream);
}

Result find_stream_context(Stream stream, Context& context) {
  const int device = hip->stream_device(stream);
  context = context_of(device);
  return device >= 0 ? success : hipErrorInvalidHandle;
}

Result find_mapping(std::byte* pinned, Address& mapped) { return hip->mapped_address(&mapped, pinned, 0); }

Result is_capturing(Stream stream, bool& answer) {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  const Result result = hip->capture_status(stream, &status);
  answer = status != hipStreamCaptureStatusNone;
  return result;
}

Result write_word(Stream stream, Address word, std::uint32_t value) {
  return hip->write_value(stream, word, value, 0);
}

Result await_word(Stream stream, Address word, std::uint32_t value) {
  return hip->wait_value(stream, word, value, hipStreamWaitValueGte, UINT32_MAX);
}

}  // namespace skua::accelerator::vendor
