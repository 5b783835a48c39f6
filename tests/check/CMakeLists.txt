skua_add_unit_test(check SOURCES model_test.cpp USES skua_check)

function(add_scenarios name library)
  add_executable(${name} scenarios.cpp)
  target_compile_options(${name} PRIVATE -g ${ARGN})
  target_link_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} skua_test_device)
endfunction()

foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    add_scenarios(scenarios_${library} ${library})
  endif()
endforeach()
if(NOT SKUA_SANITIZE)
  add_scenarios(scenarios_asan mpi_abi -fsanitize=address)
endif()

add_test(NAME commands.check
  COMMAND Python3::Interpreter -B -m unittest test_check
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands TEST_BUILD_DIR=${PROJECT_BINARY_DIR} TEST_SANITIZE=${SKUA_SANITIZE}
  TEST_SOURCE_LINES=${SKUA_HAS_BACKTRACE} TEST_MEMCHECK=${SKUA_HAS_MEMCHECK})
set_tests_properties(commands.check PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
