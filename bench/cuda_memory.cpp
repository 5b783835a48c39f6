// Device memory through the CUDA driver, which is loaded at run time so that no toolkit is needed to build.

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "memory.hpp"

namespace bench {
namespace {

// One function of the driver. Device pointers are 64-bit integers there, passed just as addresses are.
template <class... Arguments>
class DriverFunction {
 public:
  explicit DriverFunction(const char* name) : name_(name) {
    static void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (driver == nullptr) throw std::runtime_error(std::string("no CUDA driver: ") + dlerror());
    function_ = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    if (function_ == nullptr) throw std::runtime_error(std::string("the CUDA driver lacks ") + name);
  }

  void operator()(Arguments... arguments) const {
    if (const int error = function_(arguments...); error != 0) {
      throw std::runtime_error(std::string(name_) + " failed with CUDA error " + std::to_string(error));
    }
  }

 private:
  const char* name_;
  int (*function_)(Arguments...);
};

struct Driver {
  DriverFunction<unsigned> initialize{"cuInit"};
  DriverFunction<int*> count_devices{"cuDeviceGetCount"};
  DriverFunction<int*, int> get_device{"cuDeviceGet"};
  DriverFunction<void**, int> retain_context{"cuDevicePrimaryCtxRetain"};
  DriverFunction<void*> set_context{"cuCtxSetCurrent"};
  DriverFunction<void**, std::size_t> allocate{"cuMemAlloc_v2"};
  DriverFunction<void*> release{"cuMemFree_v2"};
  DriverFunction<void*, const void*, std::size_t> copy{"cuMemcpy"};
  DriverFunction<void*, unsigned char, std::size_t> set{"cuMemsetD8_v2"};
  DriverFunction<void*> wait_for_stream{"cuStreamSynchronize"};
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

int local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) return std::stoi(value);
  }
  return 0;
}

}  // namespace

void choose_gpu() {
  int count = 0;
  int device = 0;
  void* context = nullptr;
  driver().initialize(0);
  driver().count_devices(&count);
  if (count == 0) throw std::runtime_error("the CUDA driver sees no GPU");
  driver().get_device(&device, local_rank() % count);
  driver().retain_context(&context, device);
  driver().set_context(context);
}

const Memory cuda_memory{
    .allocate =
        [](std::size_t bytes) {
          void* address = nullptr;
          driver().allocate(&address, bytes);
          return address;
        },
    .release = [](void* address) { driver().release(address); },
    .copy =
        [](void* to, const void* from, std::size_t bytes) {
          driver().copy(to, from, bytes);
          driver().wait_for_stream(nullptr);
        },
    .set =
        [](void* address, unsigned char value, std::size_t bytes) {
          driver().set(address, value, bytes);
          driver().wait_for_stream(nullptr);
        },
    .is_on_device = true,
};

}  // namespace bench
