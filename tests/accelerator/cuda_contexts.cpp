// A job that chooses the last GPU after MPI_Init, and makes a context of its own there. MPI must use that
// one, make no other on any GPU, and leave the thread's current one alone. It runs on any libcuda.so.1.

#include <dlfcn.h>
#include <mpi.h>

#include <cstdio>
#include <vector>

namespace {

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
  require(function != nullptr && function(arguments...) == 0, name);
}

void* current_context() {
  void* context = nullptr;
  cuda("cuCtxGetCurrent", &context);
  return context;
}

void require_no_primary_context(int gpus) {
  for (int gpu = 0; gpu < gpus; ++gpu) {
    unsigned flags = 0;
    int is_active = 0;
    cuda("cuDevicePrimaryCtxGetState", gpu, &flags, &is_active);
    require(is_active == 0, "no GPU has a stray context");
  }
}

void copy(void* to, const void* from, std::size_t bytes) {
  cuda("cuMemcpyAsync", to, from, bytes, nullptr);
  cuda("cuStreamSynchronize", nullptr);
}

// Two ranks swap the contents of their device memory.
void swap(void* memory, int bytes, bool keeps_context) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<char> data(bytes, static_cast<char>(rank));
  copy(memory, data.data(), bytes);

  void* own = nullptr;
  if (!keeps_context) cuda("cuCtxPopCurrent_v2", &own);
  const void* before = current_context();
  MPI_Sendrecv_replace(memory, bytes, MPI_CHAR, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  require(current_context() == before, "the current context stays");
  if (!keeps_context) cuda("cuCtxPushCurrent_v2", own);

  copy(data.data(), memory, bytes);
  require(data == std::vector(bytes, static_cast<char>(1 - rank)), "the data arrives");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int gpus = 0;
  cuda("cuInit", 0U);
  cuda("cuDeviceGetCount", &gpus);
  MPI_Allreduce(MPI_IN_PLACE, &gpus, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  require(current_context() == nullptr, "host buffers make no context");
  require_no_primary_context(gpus);

  void* context = nullptr;
  cuda("cuCtxCreate_v2", &context, 0U, gpus - 1);
  constexpr std::size_t most_bytes = 4 << 20;
  void* plain = nullptr;
  void* stream_ordered = nullptr;
  cuda("cuMemAlloc_v2", &plain, most_bytes);
  cuda("cuMemAllocAsync", &stream_ordered, most_bytes, nullptr);
  for (const int bytes : {8, 20'000, static_cast<int>(most_bytes)}) {
    swap(plain, bytes, false);
    // This memory belongs to a GPU and to no context.
    swap(stream_ordered, bytes, true);
  }
  MPI_Finalize();
  require_no_primary_context(gpus);
}
