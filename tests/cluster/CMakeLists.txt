add_executable(pmix_probe pmix_probe.cpp)
target_link_libraries(pmix_probe PRIVATE skua_pmix_client)
add_executable(one_host_of one_host_of.cpp)
target_link_libraries(one_host_of PRIVATE skua_launcher)
add_executable(allreduce allreduce.c)
target_link_libraries(allreduce PRIVATE mpi_abi)

# skua_add_cluster_test(topic [wrapper...]): runs test_<topic>.py.
function(skua_add_cluster_test topic)
  add_test(NAME cluster.${topic} COMMAND ${ARGN} ${Python3_EXECUTABLE} -B -m unittest test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cluster.${topic} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77
    ENVIRONMENT "PYTHONPATH=../commands;TEST_BUILD_DIR=${PROJECT_BINARY_DIR};TEST_SANITIZE=${SKUA_SANITIZE}")
endfunction()

set(network ${Python3_EXECUTABLE} network.py)
skua_add_cluster_test(daemons)
if(TARGET transport_ucx)
  skua_add_cluster_test(kills)
  set_tests_properties(cluster.kills PROPERTIES LABELS heavy)
endif()
if(TARGET transport_ucx AND TARGET transport_ofi)
  skua_add_cluster_test(transports)
endif()
skua_add_cluster_test(ssh ${network} --hosts 16)
skua_add_cluster_test(slurm ${network} --slurm)
set_tests_properties(cluster.ssh cluster.slurm PROPERTIES LABELS heavy)
