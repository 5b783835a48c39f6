# Builds conformance programs and runs them under mpirun.

# The runs that a chapter can ask for, as options of skua_add_job.
set(skua_run_np1 RANKS 1)
set(skua_run_np2 RANKS 2)
set(skua_run_np3 RANKS 3)
set(skua_run_np5 RANKS 5)
set(skua_run_np8 RANKS 8)
set(skua_run_mpich RANKS 3 ABI mpich)
set(skua_run_openmpi RANKS 2 ABI openmpi)
set(skua_run_device RANKS 2 ENVIRONMENT SKUA_TEST_MEMORY=test)
set(skua_run_managed RANKS 2 ENVIRONMENT SKUA_TEST_MEMORY=test-managed SKUA_DEVICE_REDUCE_THRESHOLD=4K)
set(skua_run_mixed RANKS 3 ENVIRONMENT SKUA_TEST_MEMORY=mixed)
set(skua_run_two_copy RANKS 2 ENVIRONMENT SKUA_SHM_CROSS_MEMORY=0)
set(skua_run_attach RANKS 2 ENVIRONMENT SKUA_SHM_PREFER_RING=0)
set(skua_run_ring RANKS 2 ENVIRONMENT SKUA_SHM_PREFER_RING=1)
set(skua_run_no_boards RANKS 5 ENVIRONMENT SKUA_COLL_NODE_BOARDS=0)
set(skua_run_threaded RANKS 3 ARGUMENTS --thread-multiple)
# On three hosts with 3, 2 and 1 ranks: ones that only PMIx tells apart, or network namespaces reached by ssh.
set(skua_on_hosts ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/cluster/on_hosts.py)
set(skua_run_hosts RANKS 6 WRAPPER ${skua_on_hosts})
set(skua_run_network RANKS 6 WRAPPER ${skua_on_hosts} --network)

# All traffic through one network library, which listens on loopback only.
set(skua_on_loopback UCX_TLS=tcp UCX_NET_DEVICES=lo FI_TCP_IFACE=lo FI_NET_IFACE=lo)
foreach(network ucx ofi)
  set(skua_run_${network} RANKS 2 NEEDS transport_${network} ENVIRONMENT SKUA_TRANSPORT=${network} ${skua_on_loopback})
endforeach()
# Shared memory and a network in one job, on hosts with 2, 1 and 1 ranks. The second can use only libfabric.
set(skua_run_cluster RANKS 4 NEEDS transport_ucx WRAPPER ${skua_on_hosts} --network)
set(skua_run_gpu_cluster RANKS 4 NEEDS transport_ofi WRAPPER ${skua_on_hosts} --network
  ENVIRONMENT SKUA_TEST_MEMORY=mixed UCX_TLS=none UCX_LOG_LEVEL=fatal)

# This part knows no MPI, and its loops touch every byte that a test moves.
add_library(conformance_memory STATIC harness/memory.cpp)
target_compile_options(conformance_memory PRIVATE -O2)
target_link_libraries(conformance_memory PUBLIC skua_test_device GTest::gtest)

add_custom_target(conformance)
add_custom_target(device_suites)

set(SKUA_PEERS ${PROJECT_SOURCE_DIR}/.tools/peers CACHE PATH "Has mpich/ and openmpi/, for the tests to compile against")

# Where the real MPI of an ABI is installed, that ABI's programs are compiled against its mpi.h.
function(skua_use_peer_header abi library)
  set(peer ${SKUA_PEERS}/${abi})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi}_header)
  set(own ${PROJECT_BINARY_DIR}/include/skua/${abi}/mpi.h)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(OUTPUT ${folder}/mpi.h
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/peer_header.py ${CMAKE_C_COMPILER}
            ${peer}/include/mpi.h ${own} ${folder}/mpi.h
    DEPENDS peer_header.py ${own} ${library}_generated)
  target_sources(conformance_harness_${abi} PRIVATE ${folder}/mpi.h)
  target_include_directories(conformance_harness_${abi} BEFORE PUBLIC ${folder})
  target_compile_options(conformance_harness_${abi} PUBLIC -idirafter${peer}/include)
  add_test(NAME conformance.peer.${abi} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_peers.py)
  set(environment TEST_ABI=${abi} TEST_PEER=${peer} TEST_CC=${CMAKE_C_COMPILER} TEST_BUILD_DIR=${PROJECT_BINARY_DIR}
    PYTHONPATH=${PROJECT_SOURCE_DIR}/mpi/bindings)
  set_tests_properties(conformance.peer.${abi} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 120)
endfunction()

function(skua_add_conformance_harness abi library)
  if(NOT TARGET ${library})
    return()
  endif()
  add_library(conformance_harness_${abi} STATIC harness/harness.cpp harness/main.cpp harness/trial.cpp)
  target_link_libraries(conformance_harness_${abi} PUBLIC conformance_memory ${library})
  if(EXISTS ${SKUA_PEERS}/${abi}/include/mpi.h)
    skua_use_peer_header(${abi} ${library})
  endif()
endfunction()
skua_add_conformance_harness(standard mpi_abi)
skua_add_conformance_harness(mpich mpi_mpich)
skua_add_conformance_harness(openmpi mpi_openmpi)

# skua_add_conformance_program(chapter abi...): builds <chapter>_test.cpp into <chapter>_<abi>.
function(skua_add_conformance_program chapter)
  foreach(abi ${ARGN})
    if(TARGET conformance_harness_${abi})
      add_executable(${chapter}_${abi} ${chapter}_test.cpp)
      target_link_libraries(${chapter}_${abi} PRIVATE conformance_harness_${abi})
      add_dependencies(conformance ${chapter}_${abi})
    endif()
  endforeach()
endfunction()

# skua_add_job(name chapter RANKS n [ABI abi] [NEEDS target] [ARGUMENTS ...] [ENVIRONMENT ...] [LABELS ...] [WRAPPER ...]):
# the test conformance.<name>. The wrapper's command line is followed by that of mpirun.
# OPTIONS ... are for mpirun.
function(skua_add_job name chapter)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "RANKS;ABI;NEEDS" "ARGUMENTS;ENVIRONMENT;LABELS;WRAPPER;OPTIONS")
  if(NOT arg_ABI)
    set(arg_ABI standard)
  endif()
  if(NOT TARGET conformance_harness_${arg_ABI} OR (arg_NEEDS AND NOT TARGET ${arg_NEEDS}))
    return()
  endif()
  if(device IN_LIST arg_LABELS)
    add_dependencies(device_suites ${chapter}_${arg_ABI})
  endif()
  add_test(NAME conformance.${name} COMMAND ${arg_WRAPPER}
    $<TARGET_FILE:mpirun> ${arg_OPTIONS} -n ${arg_RANKS} $<TARGET_FILE:${chapter}_${arg_ABI}> ${arg_ARGUMENTS})
  set_tests_properties(conformance.${name} PROPERTIES
    ENVIRONMENT "${arg_ENVIRONMENT}" LABELS "${arg_LABELS}" SKIP_RETURN_CODE 77 TIMEOUT 300)
endfunction()

# skua_add_chapter(chapter [DEVICE] [RUNS ...] [ONLY ...] [ARGUMENTS ...]): runs <chapter>_test.cpp on
# 1, 2, 3, 5 and 8 ranks and on the MPICH ABI, or else as ONLY says, then as RUNS says, and over each network.
# A run on the MPICH ABI brings one on Open MPI's.
# DEVICE adds runs over the test accelerator's memory, with the label `device`.
function(skua_add_chapter chapter)
  cmake_parse_arguments(PARSE_ARGV 1 arg "DEVICE" "" "RUNS;ONLY;ARGUMENTS")
  if(NOT arg_ONLY)
    set(arg_ONLY np1 np2 np3 np5 np8 mpich)
  endif()
  if(mpich IN_LIST arg_ONLY)
    list(APPEND arg_ONLY openmpi)
  endif()
  skua_add_conformance_program(${chapter} standard mpich openmpi)
  foreach(run ${arg_ONLY} ${arg_RUNS})
    skua_add_job(${chapter}.${run} ${chapter} ${skua_run_${run}} ARGUMENTS ${arg_ARGUMENTS})
  endforeach()
  foreach(run ucx ofi cluster)
    skua_add_job(${chapter}.${run} ${chapter} ${skua_run_${run}} ARGUMENTS ${arg_ARGUMENTS} LABELS heavy network)
  endforeach()
  if(arg_DEVICE)
    skua_add_job(${chapter}.gpu_cluster ${chapter} ${skua_run_gpu_cluster} ARGUMENTS ${arg_ARGUMENTS}
      LABELS heavy network)
    foreach(run device managed mixed)
      skua_add_job(${chapter}.${run} ${chapter} ${skua_run_${run}} ARGUMENTS ${arg_ARGUMENTS} LABELS device)
    endforeach()
  endif()
endfunction()
