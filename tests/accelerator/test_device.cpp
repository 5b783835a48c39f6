#include "tests/accelerator/test_device.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>

namespace skua::test_device {
namespace {

std::string_view chosen_memory() {
  const char* name = std::getenv("SKUA_TEST_MEMORY");
  return name != nullptr && *name != '\0' ? name : "host";
}

[[gnu::constructor]] void select_test_accelerator() {
  if (is_simulated()) setenv("SKUA_ACCELERATOR", "test", 1);
}

void* find_symbol(const char* library, const char* name) {
  void* handle = dlopen(library, RTLD_NOW);
  void* symbol = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  return symbol;
}

// The driver is called by name, so that the tests build without a CUDA toolkit.
template <class... Arguments>
void call_cuda(const char* name, Arguments... arguments) {
  const int result = reinterpret_cast<int (*)(Arguments...)>(find_symbol("libcuda.so.1", name))(arguments...);
  if (result != 0) throw std::runtime_error(std::string(name) + " returned " + std::to_string(result));
}

void use_first_gpu() {
  static void* const context = [] {
    void* primary = nullptr;
    call_cuda("cuInit", 0U);
    call_cuda("cuDevicePrimaryCtxRetain", &primary, 0);
    return primary;
  }();
  call_cuda("cuCtxSetCurrent", context);
}

// Runs one driver call to its end.
template <class... Arguments>
void run_on_gpu(const char* name, Arguments... arguments) {
  use_first_gpu();
  call_cuda(name, arguments...);
  call_cuda("cuStreamSynchronize", nullptr);
}

// The driver's structures for virtual memory management, as far as they are not zero.
struct Location {
  int type = 1;  // a device
  int ordinal = 0;
};
struct AllocationProperties {
  int type = 1;  // pinned
  int handle_types = 0;
  Location location;
  std::uint64_t rest[2]{};
};
struct Access {
  Location location;
  int flags = 3;  // read and write
};

std::mutex vmm_mutex;
std::map<void*, std::size_t> vmm_sizes;

void* allocate_vmm(std::size_t bytes) {
  const AllocationProperties properties;
  const Access access;
  std::size_t granule = 0;
  run_on_gpu("cuMemGetAllocationGranularity", &granule, &properties, 0);
  bytes = (bytes + granule - 1) / granule * granule;
  void* memory = nullptr;
  std::uint64_t physical = 0;
  call_cuda("cuMemCreate", &physical, bytes, &properties, 0ULL);
  call_cuda("cuMemAddressReserve", &memory, bytes, 0UL, nullptr, 0ULL);
  call_cuda("cuMemMap", memory, bytes, 0UL, physical, 0ULL);
  call_cuda("cuMemRelease", physical);
  call_cuda("cuMemSetAccess", memory, bytes, &access, 1UL);
  const std::lock_guard lock(vmm_mutex);
  vmm_sizes[memory] = bytes;
  return memory;
}

void release_vmm(void* memory) {
  const std::lock_guard lock(vmm_mutex);
  const std::size_t bytes = vmm_sizes.extract(memory).mapped();
  run_on_gpu("cuMemUnmap", memory, bytes);
  call_cuda("cuMemAddressFree", memory, bytes);
}

bool is_test(Memory kind) { return kind == Memory::test || kind == Memory::test_managed; }

void copy(Memory kind, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (kind == Memory::host) {
    std::memcpy(to, from, bytes);
  } else if (is_test(kind)) {
    controls().copy(to, from, bytes);
  } else {
    run_on_gpu("cuMemcpy", to, from, bytes);
  }
}

}  // namespace

bool is_simulated() { return chosen_memory().starts_with("test") || chosen_memory() == "mixed"; }

Memory memory_for(int rank) {
  const std::string_view name = chosen_memory();
  if (name == "host") return Memory::host;
  if (name == "test") return Memory::test;
  if (name == "test-managed") return Memory::test_managed;
  if (name == "mixed") return rank % 2 == 1 ? Memory::test : Memory::host;
  if (name == "cuda") return Memory::cuda;
  if (name == "cuda-managed") return Memory::cuda_managed;
  if (name == "cuda-async") return Memory::cuda_async;
  if (name == "cuda-vmm") return Memory::cuda_vmm;
  if (name == "cuda-pinned") return Memory::cuda_pinned;
  throw std::runtime_error("SKUA_TEST_MEMORY is '" + std::string(name) +
                           "'; it must be host, test, test-managed, mixed, cuda, cuda-managed, cuda-async, "
                           "cuda-vmm or cuda-pinned");
}

void* allocate(Memory kind, std::size_t bytes) {
  constexpr unsigned attach_global = 1;
  bytes = std::max<std::size_t>(bytes, 1);
  void* memory = nullptr;
  switch (kind) {
    case Memory::host: memory = std::malloc(bytes); break;
    case Memory::test: memory = controls().allocate(bytes, {}); break;
    case Memory::test_managed: memory = controls().allocate(bytes, {.exportable = false}); break;
    case Memory::cuda_vmm: memory = allocate_vmm(bytes); break;
    case Memory::cuda_pinned: run_on_gpu("cuMemAllocHost_v2", &memory, bytes); break;
    case Memory::cuda: run_on_gpu("cuMemAlloc_v2", &memory, bytes); break;
    case Memory::cuda_managed: run_on_gpu("cuMemAllocManaged", &memory, bytes, attach_global); break;
    case Memory::cuda_async: run_on_gpu("cuMemAllocAsync", &memory, bytes, nullptr); break;
  }
  if (memory == nullptr) throw std::runtime_error("cannot allocate " + std::to_string(bytes) + " bytes");
  return memory;
}

void release(Memory kind, void* memory) {
  if (memory == nullptr) return;
  if (kind == Memory::host) {
    std::free(memory);
  } else if (is_test(kind)) {
    controls().release(memory);
  } else if (kind == Memory::cuda_vmm) {
    release_vmm(memory);
  } else if (kind == Memory::cuda_pinned) {
    run_on_gpu("cuMemFreeHost", memory);
  } else {
    run_on_gpu("cuMemFree_v2", memory);
  }
}

void upload(Memory kind, void* to, const void* from_host, std::size_t bytes) {
  copy(kind, to, from_host, bytes);
}

void download(Memory kind, void* to_host, const void* from, std::size_t bytes) {
  copy(kind, to_host, from, bytes);
}

std::size_t used_bytes() {
  if (is_simulated()) return controls().usage.allocated_bytes + controls().usage.imported_bytes;
  std::size_t available = 0;
  std::size_t total = 0;
  run_on_gpu("cuMemGetInfo_v2", &available, &total);
  return total - available;
}

Stream::Stream() {
  constexpr unsigned non_blocking = 1;
  if (is_simulated()) {
    handle_ = controls().create_stream();
  } else {
    run_on_gpu("cuStreamCreate", &handle_, non_blocking);
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): a test cannot go on after that.
Stream::~Stream() {
  is_simulated() ? controls().destroy_stream(handle_) : call_cuda("cuStreamDestroy_v2", handle_);
}

void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  if (is_simulated()) return call([=] { controls().copy(to, from, bytes); });
  call_cuda("cuMemcpyAsync", to, from, bytes, handle_);
}

void Stream::call(std::function<void()> work) const {
  using Work = std::function<void()>;
  void (*const run)(void*) = [](void* argument) { (*std::unique_ptr<Work>(static_cast<Work*>(argument)))(); };
  void* argument = new Work(std::move(work));
  is_simulated() ? controls().enqueue(handle_, run, argument)
                 : call_cuda("cuLaunchHostFunc", handle_, run, argument);
}

void Stream::synchronize() const {
  is_simulated() ? controls().synchronize(handle_) : call_cuda("cuStreamSynchronize", handle_);
}

Controls& controls() {
  static Controls* const loaded =
      reinterpret_cast<Controls* (*)()>(find_symbol(SKUA_TEST_ACCELERATOR, "skua_test_device_controls"))();
  return *loaded;
}

}  // namespace skua::test_device
