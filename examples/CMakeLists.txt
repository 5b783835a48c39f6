if(NOT BUILD_TESTING)
  return()
endif()

# Users compile the examples with the wrappers, as scripts/demo does. They are built here to be tested.
add_executable(halo halo/halo.cpp)
target_link_libraries(halo PRIVATE mpi_abi)
add_executable(ulfm_solver ulfm/solver.c)
target_link_libraries(ulfm_solver PRIVATE mpi_abi m)

if(SKUA_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()

function(add_cuda_example name source)
  add_custom_command(OUTPUT ${name}.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -x cu --extended-lambda -arch=sm_75 -O2 -I${PROJECT_BINARY_DIR}/include
            -Xcompiler -fPIC -MD -MF ${name}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.o
    DEPENDS ${source} DEPFILE ${name}.d
    COMMENT "Compiling the example ${name}" VERBATIM)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name} PRIVATE mpi_abi CUDA::cudart_static)
endfunction()

if(CUDAToolkit_FOUND)
  add_cuda_example(halo_cuda halo/halo.cpp)
  add_cuda_example(stream_solver stream_solver/stream_solver.cu)
endif()
