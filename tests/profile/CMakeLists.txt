skua_add_unit_test(profile SOURCES results_test.cpp USES skua_profile)

foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    add_executable(workload_${library} workload.cpp)
    target_compile_options(workload_${library} PRIVATE -g)
    target_link_libraries(workload_${library} PRIVATE ${library} skua_test_device)
  endif()
endforeach()

add_test(NAME commands.profile
  COMMAND Python3::Interpreter -B -m unittest -v test_profile
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands TEST_BUILD_DIR=${PROJECT_BINARY_DIR} TEST_SANITIZE=${SKUA_SANITIZE}
  TEST_CC=${CMAKE_C_COMPILER} TEST_SOURCE_LINES=${SKUA_HAS_BACKTRACE})
set_tests_properties(commands.profile PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
