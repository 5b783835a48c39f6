if(NOT SKUA_HAS_FORTRAN)
  return()
endif()

function(add_fortran_test name class)
  add_test(NAME fortran.${name} COMMAND Python3::Interpreter -B -m unittest -v test_fortran.${class}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment TEST_BUILD_DIR=${PROJECT_BINARY_DIR} TEST_SANITIZE=${SKUA_SANITIZE} TEST_CC=${CMAKE_C_COMPILER}
    TEST_FC=${CMAKE_Fortran_COMPILER} TEST_PEERS=${SKUA_PEERS} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands)
  set_tests_properties(fortran.${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endfunction()

add_fortran_test(standard Standard)
add_fortran_test(builds Builds)
if(TARGET mpi_mpich_fortran)
  add_fortran_test(mpich Mpich)
endif()
if(TARGET mpi_openmpi_fortran)
  add_fortran_test(openmpi OpenMpi)
endif()
