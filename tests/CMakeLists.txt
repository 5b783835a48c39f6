find_package(GTest REQUIRED)

# skua_add_unit_test(name SOURCES ... USES ...): a GoogleTest program that needs no launcher.
function(skua_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gtest_main)
  add_test(NAME unit.${name} COMMAND ${name}_test)
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 120)
endfunction()

# skua_add_command_test(name module [HEAVY] [WRAPPER ...]): a module of Python tests in this folder, or a class of
# one, which runs the built commands with the help of commands/support.py.
function(skua_add_command_test name module)
  cmake_parse_arguments(PARSE_ARGV 2 arg "HEAVY" "" "WRAPPER")
  add_test(NAME ${name} COMMAND ${arg_WRAPPER} ${Python3_EXECUTABLE} -B -m unittest -v ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands TEST_BUILD_DIR=${PROJECT_BINARY_DIR} TEST_SANITIZE=${SKUA_SANITIZE}
    TEST_CC=${CMAKE_C_COMPILER} TEST_FC=${CMAKE_Fortran_COMPILER} TEST_PEERS=${SKUA_PEERS}
    TEST_SOURCE_LINES=${SKUA_HAS_BACKTRACE} TEST_MEMCHECK=${SKUA_HAS_MEMCHECK}
    TEST_OTHER_ABIS=$<AND:$<BOOL:${SKUA_MPICH_ABI}>,$<BOOL:${SKUA_OPENMPI_ABI}>>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 400 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
  if(arg_HEAVY)
    set_tests_properties(${name} PROPERTIES LABELS heavy)
  endif()
endfunction()

# Test programs lie at any depth, and are not installed.
set(CMAKE_BUILD_WITH_INSTALL_RPATH OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Test code is slow to optimise and gains nothing by it.
add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-O0>)

add_subdirectory(accelerator)
add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(commands)
add_subdirectory(check)
add_subdirectory(profile)
add_subdirectory(cluster)
add_subdirectory(diagnosis)
add_subdirectory(fortran)
add_subdirectory(ft)
add_subdirectory(fuzz)
add_subdirectory(packaging)
add_subdirectory(programs)
add_subdirectory(shmem)
add_subdirectory(scripts)

# What scripts/gpu-check needs beside the suites. Make would build a list of targets one after the other.
add_custom_target(gpu_check_programs)
foreach(target mpirun skua-info skua-bench mpi_mpich halo halo_cuda stream_solver cuda_contexts
               accelerator_cuda accelerator_test)
  if(TARGET ${target})
    add_dependencies(gpu_check_programs ${target})
  endif()
endforeach()
