if(NOT TARGET mpi_abi OR NOT BUILD_TESTING)
  return()
endif()

# Users compile the examples with the wrappers, as scripts/demo does. They are built here to be tested.
add_executable(halo halo/halo.cpp)
target_link_libraries(halo PRIVATE mpi_abi)

if(SKUA_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(CUDAToolkit_FOUND)
  add_custom_command(OUTPUT halo_cuda.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -x cu -O2 -I${PROJECT_BINARY_DIR}/include -Xcompiler -fPIC
            -MD -MF halo_cuda.d -c ${CMAKE_CURRENT_SOURCE_DIR}/halo/halo.cpp -o ${CMAKE_CURRENT_BINARY_DIR}/halo_cuda.o
    DEPENDS halo/halo.cpp DEPFILE halo_cuda.d
    COMMENT "Compiling the halo example for CUDA" VERBATIM)
  add_executable(halo_cuda ${CMAKE_CURRENT_BINARY_DIR}/halo_cuda.o)
  set_target_properties(halo_cuda PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(halo_cuda PRIVATE mpi_abi CUDA::cudart_static)
endif()
