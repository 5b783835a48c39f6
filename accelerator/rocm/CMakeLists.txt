# As for CUDA, hipcc compiles only the kernels and HIP is opened at run time. CMake's own HIP language does not
# work with Debian's packages.

option(SKUA_ROCM "Build accelerator_rocm if HIP is found" ON)
set(SKUA_ROCM_ARCHITECTURES "gfx90a" CACHE STRING "AMD GPUs to build the kernels for. They run on no other.")
set(found FALSE)
if(SKUA_ROCM)
  find_program(SKUA_HIPCC hipcc HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
  find_path(SKUA_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES include)
  if(SKUA_HIPCC AND SKUA_HIP_INCLUDE_DIR)
    set(found TRUE)
  endif()
endif()
add_feature_info(accelerator_rocm found "ROCm buffers (needs hipcc and HIP's headers, 5.2 or later)")
if(NOT found)
  return()
endif()

set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.hsaco)
set(source ${PROJECT_SOURCE_DIR}/accelerator/gpu/kernels.cu)
list(TRANSFORM SKUA_ROCM_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
# Fused multiply-add would round differently from the CPU.
add_custom_command(OUTPUT ${image}
  COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${SKUA_HIPCC} --genco -std=c++20 -O2 -ffp-contract=off ${targets}
          -include hip/hip_runtime.h -D__grid_constant__= -I${PROJECT_SOURCE_DIR}
          -MD -MF ${image}.d -o ${image} ${source}
  DEPENDS ${source} DEPFILE ${image}.d
  COMMENT "Compiling the ROCm kernels" VERBATIM)

skua_add_gpu_component(rocm ${image})
target_include_directories(accelerator_rocm SYSTEM PRIVATE ${SKUA_HIP_INCLUDE_DIR})
target_compile_definitions(accelerator_rocm PRIVATE __HIP_PLATFORM_AMD__)
# HIP marks every result as one that must be used.
target_compile_options(accelerator_rocm PRIVATE -Wno-unused-result)
