# nvcc compiles only the kernels. The rest is plain C++ that opens the driver at run time, so the component
# links to no CUDA library and works beside any version of the CUDA runtime.

option(SKUA_CUDA "Build accelerator_cuda if a CUDA toolkit is found" ON)
set(SKUA_CUDA_ARCHITECTURES "80;90" CACHE STRING
  "GPUs to build machine code for. Any other, from compute capability 7.5, compiles the kernels on first use.")
if(SKUA_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
add_feature_info(accelerator_cuda CUDAToolkit_FOUND "CUDA buffers (needs the CUDA toolkit, 12 or later)")
if(NOT CUDAToolkit_FOUND)
  return()
endif()

set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
set(source ${PROJECT_SOURCE_DIR}/accelerator/gpu/kernels.cu)
list(TRANSFORM SKUA_CUDA_ARCHITECTURES PREPEND sm_ OUTPUT_VARIABLE targets)
list(JOIN targets "," targets)
# Fused multiply-add would round differently from the CPU.
add_custom_command(OUTPUT ${image}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin -std=c++20 --fmad=false
          --expt-relaxed-constexpr -arch=compute_75 -code=compute_75,${targets} -I${PROJECT_SOURCE_DIR}
          -MD -MF ${image}.d -o ${image} ${source}
  DEPENDS ${source} DEPFILE ${image}.d
  COMMENT "Compiling the CUDA kernels" VERBATIM)

skua_add_gpu_component(cuda ${image})
target_include_directories(accelerator_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
