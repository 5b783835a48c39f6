#include "accelerator/kernels.hpp"

namespace skua::accelerator {

__device__ kernels::Thread this_thread() {
  return {std::size_t{blockIdx.x} * blockDim.x + threadIdx.x, std::size_t{gridDim.x} * blockDim.x};
}

extern "C" __global__ void skua_pack(const __grid_constant__ PackJob job) {
  kernels::run(job, this_thread());
}

extern "C" __global__ void skua_reduce(const __grid_constant__ ReduceJob job) {
  kernels::run(job, this_thread());
}

}  // namespace skua::accelerator
