#include "tests/accelerator/test_device.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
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
  if (chosen_memory() == "test" || chosen_memory() == "mixed") setenv("SKUA_ACCELERATOR", "test", 1);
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

void copy(Memory kind, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  if (kind == Memory::host) {
    std::memcpy(to, from, bytes);
  } else if (kind == Memory::test) {
    controls().copy(to, from, bytes);
  } else {
    run_on_gpu("cuMemcpy", to, from, bytes);
  }
}

}  // namespace

Memory memory_for(int rank) {
  const std::string_view name = chosen_memory();
  if (name == "host") return Memory::host;
  if (name == "test") return Memory::test;
  if (name == "mixed") return rank % 2 == 1 ? Memory::test : Memory::host;
  if (name == "cuda") return Memory::cuda;
  if (name == "cuda-managed") return Memory::cuda_managed;
  if (name == "cuda-async") return Memory::cuda_async;
  throw std::runtime_error("SKUA_TEST_MEMORY is '" + std::string(name) +
                           "'; it must be host, test, mixed, cuda, cuda-managed or cuda-async");
}

void* allocate(Memory kind, std::size_t bytes) {
  constexpr unsigned attach_global = 1;
  bytes = std::max<std::size_t>(bytes, 1);
  void* memory = nullptr;
  switch (kind) {
    case Memory::host: memory = std::malloc(bytes); break;
    case Memory::test: memory = controls().allocate(bytes, {}); break;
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
  } else if (kind == Memory::test) {
    controls().release(memory);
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

Controls& controls() {
  static Controls* const loaded =
      reinterpret_cast<Controls* (*)()>(find_symbol(SKUA_TEST_ACCELERATOR, "skua_test_device_controls"))();
  return *loaded;
}

}  // namespace skua::test_device
