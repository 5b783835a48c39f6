// Conjugate gradients for a hanging string, -u'' = 1, with each rank holding a stretch of it on a GPU.
// Kernels, halo exchanges and dot products all go into one stream, and the host waits only at the end.
//
//   nvcc -ccbin mpicxx --extended-lambda -O2 stream_solver.cu -o stream_solver
//   mpirun -n 2 ./stream_solver

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

// Cells 0 and cells + 1 of each array are the halo.
constexpr int cells = 256;
constexpr int no_gpu_status = 77;

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "stream_solver: %s\n", cudaGetErrorString(error));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

template <class Update>
__global__ void update_cells(Update update) {
  update(1 + threadIdx.x);
}

class Solver {
 public:
  Solver(int rank, int ranks)
      : left_(rank > 0 ? rank - 1 : MPI_PROC_NULL), right_(rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL) {
    check(cudaStreamCreate(&stream_));
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "type", "cudaStream_t");
    MPIX_Info_set_hex(hints, "value", &stream_, sizeof stream_);
    MPIX_Stream_create(hints, &mpi_stream_);
    MPI_Info_free(&hints);
    MPIX_Stream_comm_create(MPI_COMM_WORLD, mpi_stream_, &comm_);
  }

  ~Solver() {
    for (double* array : arrays_) cudaFree(array);
    MPI_Comm_free(&comm_);
    MPIX_Stream_free(&mpi_stream_);
    cudaStreamDestroy(stream_);
  }

  std::vector<double> solve(int steps) {
    double* u = zeros(cells + 2);
    double* residual = zeros(cells + 2);
    double* direction = zeros(cells + 2);
    double* product = zeros(cells + 2);
    // The scalars stay on the GPU too: reading one would make the host wait.
    double* norm = zeros(1);
    double* next_norm = zeros(1);
    double* curvature = zeros(1);

    for_each_cell([=] __device__(int i) { direction[i] = residual[i] = 1; });
    dot(residual, residual, norm);
    for (int step = 0; step < steps; ++step) {
      exchange_halo(direction);
      for_each_cell(
          [=] __device__(int i) { product[i] = 2 * direction[i] - direction[i - 1] - direction[i + 1]; });
      dot(direction, product, curvature);
      for_each_cell([=] __device__(int i) {
        u[i] += *norm / *curvature * direction[i];
        residual[i] -= *norm / *curvature * product[i];
      });
      dot(residual, residual, next_norm);
      for_each_cell(
          [=] __device__(int i) { direction[i] = residual[i] + *next_norm / *norm * direction[i]; });
      std::swap(norm, next_norm);
    }

    check(cudaStreamSynchronize(stream_));
    std::vector<double> result(cells);
    check(cudaMemcpy(result.data(), u + 1, cells * sizeof(double), cudaMemcpyDefault));
    return result;
  }

  void dot(const double* a, const double* b, double* result) {
    check(cudaMemsetAsync(result, 0, sizeof(double), stream_));
    for_each_cell([=] __device__(int i) { atomicAdd(result, a[i] * b[i]); });
    MPIX_Allreduce_enqueue(MPI_IN_PLACE, result, 1, MPI_DOUBLE, MPI_SUM, comm_);
  }

 private:
  void exchange_halo(double* array) {
    MPI_Request requests[4];
    MPIX_Irecv_enqueue(array, 1, MPI_DOUBLE, left_, 0, comm_, &requests[0]);
    MPIX_Irecv_enqueue(array + cells + 1, 1, MPI_DOUBLE, right_, 0, comm_, &requests[1]);
    MPIX_Isend_enqueue(array + 1, 1, MPI_DOUBLE, left_, 0, comm_, &requests[2]);
    MPIX_Isend_enqueue(array + cells, 1, MPI_DOUBLE, right_, 0, comm_, &requests[3]);
    MPIX_Waitall_enqueue(4, requests, MPI_STATUSES_IGNORE);
  }

  template <class Update>
  void for_each_cell(Update update) {
    update_cells<<<1, cells, 0, stream_>>>(update);
    check(cudaGetLastError());
  }

  double* zeros(int count) {
    double*& array = arrays_.emplace_back();
    check(cudaMalloc(&array, count * sizeof(double)));
    check(cudaMemsetAsync(array, 0, count * sizeof(double), stream_));
    return array;
  }

  int left_;
  int right_;
  cudaStream_t stream_;
  MPIX_Stream mpi_stream_;
  MPI_Comm comm_;
  std::vector<double*> arrays_;
};

// The load is symmetric, so half as many steps as there are cells give the exact parabola.
bool solve_and_check(int rank, int ranks) {
  const int all_cells = cells * ranks;
  const std::vector<double> u = Solver(rank, ranks).solve(all_cells / 2);
  int is_correct = 1;
  for (int i = 0; i < cells; ++i) {
    const double x = rank * cells + i + 1;
    is_correct &= std::abs(u[i] / (x * (all_cells + 1 - x) / 2) - 1) < 1e-6;
  }
  MPI_Allreduce(MPI_IN_PLACE, &is_correct, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("A string of %d cells on %d ranks: %s\n", all_cells, ranks, is_correct ? "correct" : "WRONG");
  return is_correct;
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  int gpus = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int status = no_gpu_status;
  if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    check(cudaSetDevice(rank % gpus));
    status = solve_and_check(rank, ranks) ? 0 : 1;
  } else if (rank == 0) {
    std::fprintf(stderr, "stream_solver: this example needs a CUDA GPU\n");
  }
  MPI_Finalize();
  return status;
}
