add_executable(pmix_rank pmix_rank.cpp)
target_link_libraries(pmix_rank PRIVATE skua_pmix_client)
add_executable(tenant tenant.cpp)
target_link_libraries(tenant PRIVATE mpi_abi)

foreach(topic containers dynamic launch failures output redirect wrappers info gpus migration)
  add_test(NAME commands.${topic}
    COMMAND Python3::Interpreter -B -m unittest test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(commands.${topic} PROPERTIES
    TIMEOUT 300
    ENVIRONMENT "TEST_BUILD_DIR=${PROJECT_BINARY_DIR};TEST_SANITIZE=${SKUA_SANITIZE};TEST_CC=${CMAKE_C_COMPILER}"
    ENVIRONMENT_MODIFICATION TEST_OTHER_ABIS=set:$<AND:$<BOOL:${SKUA_MPICH_ABI}>,$<BOOL:${SKUA_OPENMPI_ABI}>>)
endforeach()
# The leak checker needs to trace its process, which these surroundings forbid.
set_tests_properties(commands.containers PROPERTIES LABELS heavy)
