skua_add_component(accelerator_test TEST_ONLY
  SOURCES test_accelerator.cpp test_memory.cpp test_stream.cpp USES Threads::Threads)
target_compile_options(accelerator_test PRIVATE -O1 -ffp-contract=off -fno-strict-aliasing)

add_library(skua_test_device STATIC test_device.cpp)
target_include_directories(skua_test_device PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(skua_test_device PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(skua_test_device PRIVATE
  SKUA_TEST_ACCELERATOR="${SKUA_LIB_DIR}/skua/components/accelerator_test.so")
add_dependencies(skua_test_device accelerator_test)

if(TARGET accelerator_cuda)
  add_library(cuda_double SHARED cuda_driver.cpp)
  target_include_directories(cuda_double SYSTEM PRIVATE $<TARGET_PROPERTY:accelerator_cuda,INCLUDE_DIRECTORIES>)
  set_target_properties(cuda_double PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/double)
  add_executable(cuda_contexts cuda_contexts.cpp)
  target_link_libraries(cuda_contexts PRIVATE mpi_abi ${CMAKE_DL_LIBS})
  add_test(NAME accelerator.cuda_contexts COMMAND mpirun -n 2 $<TARGET_FILE:cuda_contexts>)
  set_tests_properties(accelerator.cuda_contexts PROPERTIES TIMEOUT 60
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR}/double)
endif()
