foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    add_executable(mishaps_${library} mishaps.cpp)
    target_compile_options(mishaps_${library} PRIVATE -g)
    target_link_libraries(mishaps_${library} PRIVATE ${library} Threads::Threads)
  endif()
endforeach()

add_test(NAME commands.diagnosis
  COMMAND Python3::Interpreter -B -m unittest test_diagnosis
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment
  PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands TEST_BUILD_DIR=${PROJECT_BINARY_DIR} TEST_SANITIZE=${SKUA_SANITIZE}
  TEST_SOURCE_LINES=${SKUA_HAS_BACKTRACE})
set_tests_properties(commands.diagnosis PROPERTIES TIMEOUT 400 LABELS heavy ENVIRONMENT "${environment}")
