// Where the solver's arrays live and its loops run: on a GPU if nvcc compiled this and the machine has one,
// and on the host otherwise. Nothing here concerns MPI, which takes either kind of pointer.

#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <vector>

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__
#else
#define HOST_AND_DEVICE
#endif

namespace halo {

using Array = std::shared_ptr<double[]>;

struct Host {
  static constexpr const char* name = "the host";

  static Array upload(const std::vector<double>& values) {
    Array array(new double[values.size()]);
    std::copy(values.begin(), values.end(), array.get());
    return array;
  }

  static std::vector<double> download(const Array& array, std::size_t count) {
    return {array.get(), array.get() + count};
  }

  // Calls update(row, column) for rows 1 to `rows` and columns 1 to `columns`.
  template <class Update>
  static void for_each_cell(int rows, int columns, Update update) {
    for (int row = 1; row <= rows; ++row) {
      for (int column = 1; column <= columns; ++column) update(row, column);
    }
  }
};

#ifdef __CUDACC__

template <class Update>
__global__ void update_cells(int rows, int columns, Update update) {
  const int row = 1 + blockIdx.y * blockDim.y + threadIdx.y;
  const int column = 1 + blockIdx.x * blockDim.x + threadIdx.x;
  if (row <= rows && column <= columns) update(row, column);
}

struct Gpu {
  static constexpr const char* name = "the GPU";

  // Spreads the ranks over the GPUs. Returns false if there are none.
  static bool choose(int rank) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return false;
    check(cudaSetDevice(rank % count));
    return true;
  }

  static Array upload(const std::vector<double>& values) {
    double* array = nullptr;
    check(cudaMalloc(&array, values.size() * sizeof(double)));
    check(cudaMemcpy(array, values.data(), values.size() * sizeof(double), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
    return Array(array, [](double* address) { cudaFree(address); });
  }

  static std::vector<double> download(const Array& array, std::size_t count) {
    std::vector<double> values(count);
    check(cudaMemcpy(values.data(), array.get(), count * sizeof(double), cudaMemcpyDefault));
    return values;
  }

  template <class Update>
  static void for_each_cell(int rows, int columns, Update update) {
    const dim3 block(32, 8);
    const dim3 grid((columns + block.x - 1) / block.x, (rows + block.y - 1) / block.y);
    update_cells<<<grid, block>>>(rows, columns, update);
    check(cudaGetLastError());
    // MPI knows nothing of streams: a kernel must have finished before its results are sent.
    check(cudaDeviceSynchronize());
  }

 private:
  static void check(cudaError_t error) {
    if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
  }
};

#endif

}  // namespace halo
