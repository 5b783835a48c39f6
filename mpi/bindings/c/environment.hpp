#pragma once

#include <ctime>

#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/comm/lifecycle.hpp"
#include "mpi/core/memory.hpp"

namespace skua::bindings {
namespace kind {

struct Threading : Enumeration<Threading> {
  static constexpr Choice<ThreadLevel> choices[] = {{MPI_THREAD_SINGLE, ThreadLevel::single},
                                                    {MPI_THREAD_FUNNELED, ThreadLevel::funneled},
                                                    {MPI_THREAD_SERIALIZED, ThreadLevel::serialized},
                                                    {MPI_THREAD_MULTIPLE, ThreadLevel::multiple}};
  static constexpr const char* expected = "MPI_THREAD_SINGLE, _FUNNELED, _SERIALIZED or _MULTIPLE";
};

struct GpuType : Enumeration<GpuType> {
  static constexpr Choice<const char*> choices[] = {
      {MPIX_GPU_SUPPORT_CUDA, "cuda"}, {MPIX_GPU_SUPPORT_HIP, "rocm"}, {MPIX_GPU_SUPPORT_ZE, "ze"}};
  static constexpr const char* expected = "MPIX_GPU_SUPPORT_CUDA, _HIP or _ZE";
};

}  // namespace kind

// The clock is the node's, so ranks on one node can compare their times.
inline double seconds_from(int (*read)(clockid_t, timespec*)) {
  timespec time{};
  read(CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

void initialize_world(ThreadLevel level);
void finalize_world();
[[noreturn]] void abort_on_request(int code, bool is_alone);

// Without arguments, it describes the process's own command line. MPI_Init changes nothing in it.
Ref<Info> environment_info(int argc, char** argv);
std::string library_version();
std::string host_name();
std::size_t requested_alignment(const Info& hints);
int supports_gpu(const char* vendor) noexcept;

Ref<Info> abi_info();
// Fortran's types are built in, as gfortran has them. A program may confirm them, once, but not change them.
Ref<Info> fortran_info();
void confirm_fortran_info(const Info& given);
void get_fortran_booleans(int size, void* true_value, void* false_value);
void confirm_fortran_booleans(int size, const void* true_value, const void* false_value);

}  // namespace skua::bindings
