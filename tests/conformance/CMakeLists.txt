# Programs written against plain <mpi.h>. A new chapter is one file and one line here.
include(Chapters.cmake)

skua_add_chapter(p2p DEVICE ONLY np1 np3 np5 np8 mpich RUNS attach ring two_copy threaded)
skua_add_chapter(matching RUNS two_copy threaded)
# Each message waits with its sender until it is asked for. With no search for deadlocks, nothing lifts the limit.
foreach(run np3 threaded ucx)
  foreach(chapter p2p matching)
    skua_add_job(${chapter}.paused_${run} ${chapter} ${skua_run_${run}} ARGUMENTS --paused
      OPTIONS --mca unexpected_limit 0 --mca deadlock_wait 0)
  endforeach()
endforeach()
# Senders are paused and resumed all the time.
foreach(limit 2K 100K)
  skua_add_job(matching.limit_${limit} matching RANKS 2 OPTIONS --mca unexpected_limit ${limit} --mca deadlock_wait 0)
endforeach()
skua_add_chapter(request RUNS threaded)
skua_add_chapter(datatype ONLY np2 mpich)
skua_add_chapter(type_map DEVICE RUNS two_copy)
skua_add_chapter(collective DEVICE RUNS two_copy no_boards threaded)
skua_add_chapter(reduction DEVICE RUNS no_boards)
skua_add_chapter(overlap DEVICE RUNS no_boards threaded)
skua_add_chapter(communicator RUNS no_boards threaded)
skua_add_chapter(topology ONLY np1 np3 np8 mpich)
skua_add_chapter(neighbourhood DEVICE ONLY np1 np2 np5 np8 mpich)
skua_add_chapter(hardware ONLY np1 np2 np8 mpich)
skua_add_chapter(partitioned DEVICE ONLY np1 np2 mpich RUNS two_copy threaded)
set(skua_run_rma_messages RANKS 3 ENVIRONMENT SKUA_RMA_SHARED_MEMORY=0)
skua_add_chapter(one_sided DEVICE ONLY np1 attach ring np5 mpich RUNS two_copy rma_messages threaded)
skua_add_chapter(window DEVICE ONLY np1 np2 np5 mpich RUNS two_copy rma_messages)
skua_add_chapter(environment ONLY np2 mpich)
skua_add_chapter(abi ONLY np2 mpich)
skua_add_conformance_program(extension mpich openmpi)
skua_add_job(extension.mpich extension ${skua_run_mpich})
skua_add_job(extension.mpich_threaded extension ${skua_run_threaded} ABI mpich)
skua_add_job(extension.openmpi extension RANKS 3 ABI openmpi)
skua_add_chapter(error ONLY np1 np3 mpich)
skua_add_chapter(profiling ONLY np2 mpich)
skua_add_chapter(tool ONLY np1 np3 mpich threaded)
skua_add_job(tool.no_room tool RANKS 1 ARGUMENTS --gtest_filter=*AskedFor* OPTIONS --mca unexpected_limit 0)
skua_add_job(tool.device tool ${skua_run_device} ARGUMENTS --gtest_filter=*Device* LABELS device)
skua_add_chapter(thread DEVICE ONLY np1 np2 np3 mpich ARGUMENTS --thread-multiple)
skua_add_chapter(file_access DEVICE RUNS threaded)
skua_add_chapter(file ONLY np1 np3 mpich ARGUMENTS --gtest_filter=-HugeFiles.*:*ADiskThatFillsUp)
skua_add_job(file.full_disk file RANKS 3 ARGUMENTS --gtest_filter=*ADiskThatFillsUp
  ENVIRONMENT TEST_TMPDIR=/dev/shm/ WRAPPER ${CMAKE_CURRENT_SOURCE_DIR}/with_tiny_shm.sh)
skua_add_job(file.huge file RANKS 1 LABELS heavy ARGUMENTS --gtest_filter=HugeFiles.*)

skua_add_chapter(dynamic ONLY np1 np3 mpich RUNS two_copy threaded)
skua_add_job(dynamic.churn dynamic RANKS 1 LABELS heavy
  ARGUMENTS --gtest_also_run_disabled_tests --gtest_filter=*Churn*)
skua_add_job(dynamic.device dynamic ${skua_run_device} ARGUMENTS --gtest_filter=*Device* LABELS device)
function(add_actor abi library)
  add_executable(actor_${abi} actor.cpp)
  target_link_libraries(actor_${abi} PRIVATE ${library} skua_test_device)
  target_compile_definitions(dynamic_${abi} PRIVATE ACTOR="$<TARGET_FILE:actor_${abi}>")
  add_dependencies(dynamic_${abi} actor_${abi})
endfunction()
add_actor(standard mpi_abi)
if(SKUA_MPICH_ABI)
  add_actor(mpich mpi_mpich)
endif()
if(SKUA_OPENMPI_ABI)
  add_actor(openmpi mpi_openmpi)
endif()

skua_add_conformance_program(mirror standard)
# Where the ring is preferred, the time of a move depends on which cores the ranks have.
foreach(run np2 np3 two_copy)
  skua_add_job(mirror.${run} mirror ${skua_run_${run}} ENVIRONMENT SKUA_SHM_PREFER_RING=0)
endforeach()
skua_add_job(mirror.ring mirror ${skua_run_ring} ARGUMENTS --gtest_filter=Routes.*)

set(skua_run_tolerant RANKS 4 ENVIRONMENT SKUA_FAULT_TOLERANCE=1)
skua_add_chapter(ulfm ONLY np1 np3 mpich threaded tolerant ARGUMENTS --gtest_filter=Ulfm.*)
skua_add_job(ulfm.finalize ulfm RANKS 3 ARGUMENTS --no-init --gtest_filter=Finalize.*)
foreach(test
    EndsOnlyWhatNeedsTheDead
    LeavesAWildcardReceivePendingUntilItIsAcknowledged
    FailsAgreementsUntilAllHaveAcknowledgedIt
    OfALockHolderEndsTheWaitForItsLock
    IsMadeGoodByASpawn
    CanComeFromAbortingOneself)
  skua_add_job(ulfm.${test} ulfm ${skua_run_tolerant} ARGUMENTS --no-init --gtest_filter=Death.${test})
endforeach()

# The tests of these two programs each need a fresh job.
skua_add_conformance_program(scale standard)
foreach(test
    Flood.AMillionUnexpectedMessages
    Flood.AMillionNonblockingSends
    Flood.EagerMessagesToALateReceiver
    Flood.ReceivedLastFirstStillProgresses
    DeepQueue.UnexpectedMessagesInReverseOrder
    DeepQueue.PostedReceivesInReverseOrder
    Communicators.AHundredThousandTakeLittleMemory
    Communicators.CreatingAndFreeingLeavesNothing
    Communicators.AParentTakesItsCountOfSubgroupsWithIt
    HugeCounts.PointToPointAndBroadcast)
  skua_add_job(scale.${test} scale RANKS 2 LABELS heavy ARGUMENTS --gtest_filter=${test})
endforeach()

skua_add_conformance_program(lifecycle standard mpich openmpi)

# add_lifecycle_job(test ranks [NAME name] [options of skua_add_job])
function(add_lifecycle_job test ranks)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "NAME" "")
  if(NOT arg_NAME)
    set(arg_NAME ${test}.np${ranks})
  endif()
  skua_add_job(lifecycle.${arg_NAME} lifecycle RANKS ${ranks} ARGUMENTS --no-init --gtest_filter=${test}
    ${arg_UNPARSED_ARGUMENTS})
endfunction()

foreach(test
    Lifecycle.StatesAndWhatWorksOutsideThem
    Lifecycle.FinalizeFirstDeletesTheAttributesOfSelfInReverse
    Lifecycle.FinalizeDeliversBufferedAndFreedSends
    Lifecycle.ASessionOutlivesTheWorld
    Lifecycle.ASessionEndsAfterItsFreedRequests
    Lifecycle.ASessionRefusesAnUnknownThreadLevel
    Lifecycle.ToolsWorkBeforeAndAfterTheWorld
    MemoryKinds.ASessionGrantsWhatWorks
    MemoryKinds.AnAssertionIsKeptIfItIsSupported
    Surroundings.CrossMemoryAttachDeniedFromTheStart
    Surroundings.CrossMemoryAttachDeniedLaterOnOneRank)
  add_lifecycle_job(${test} 3)
endforeach()
add_lifecycle_job(Lifecycle.ASessionCanFollowTheWorld 3)
add_lifecycle_job(Lifecycle.ACancelThatFailsBetweenSessionsLeavesItsMessage 2)
add_lifecycle_job(Lifecycle.ASessionEndsAfterAPausedSenderHasLeft 2 OPTIONS --mca unexpected_limit 0)
add_lifecycle_job(Lifecycle.AGuestOnAnotherHostMayReturnInASession 1 NEEDS transport_ucx LABELS heavy network
  OPTIONS --launcher-exec ${PROJECT_SOURCE_DIR}/tests/cluster/local-shell --host h1,h2 --bind-to none
  ENVIRONMENT ${skua_on_loopback})
add_lifecycle_job(Lifecycle.TheLastSessionsMayEndAtOnce 2)
add_lifecycle_job(Lifecycle.SessionsNeedNoInitAndCanStartAgain 3)
add_lifecycle_job(Lifecycle.SessionsNeedNoInitAndCanStartAgain 2 NAME sessions.mpich ABI mpich)
add_lifecycle_job(Lifecycle.StatesAndWhatWorksOutsideThem 2 NAME states.openmpi ABI openmpi)
add_lifecycle_job(MemoryKinds.TheLauncherCanAsk 2 ENVIRONMENT SKUA_MEMORY_ALLOC_KINDS=mpi:alloc_mem,tape)
add_lifecycle_job(Surroundings.AsGiven 3 NAME tiny_shm WRAPPER ${CMAKE_CURRENT_SOURCE_DIR}/with_tiny_shm.sh)
add_lifecycle_job(Surroundings.MoreRanksThanCores 8)
add_lifecycle_job(Footprint.AfterAllToAllTraffic 2 LABELS heavy)
add_lifecycle_job(Footprint.AfterAllToAllTraffic 64 LABELS heavy)

set(fails ${CMAKE_CURRENT_SOURCE_DIR}/expect_failure.sh)
set(bad_rank "(MPI_Send.*rank 1|rank 1.*MPI_Send).*77.*0.*2")
add_lifecycle_job(Fatal.BadArgument 3 WRAPPER ${fails} nonzero ${bad_rank})
add_lifecycle_job(Fatal.BadArgument 3 NAME Fatal.BadArgument.mpich ABI mpich WRAPPER ${fails} nonzero ${bad_rank})
add_lifecycle_job(Fatal.CallBeforeInit 1 WRAPPER ${fails} nonzero "MPI_Comm_rank.*MPI_Init")
add_lifecycle_job(Fatal.CallAfterFinalize 1 WRAPPER ${fails} nonzero "MPI_Barrier.*MPI_Finalize")
add_lifecycle_job(Fatal.Abort 3 WRAPPER ${fails} 42 "[Rr]ank 1")

# Which path device buffers take, and the paths that are not the default on one shared GPU.
skua_add_conformance_program(device_path standard)
foreach(ranks 2 3)
  skua_add_job(device_path.np${ranks} device_path RANKS ${ranks} LABELS device
    ENVIRONMENT SKUA_TEST_MEMORY=test SKUA_DEVICE_IPC_IDLE_MS=0)
endforeach()
foreach(ranks 6 16)
  skua_add_job(device_path.np${ranks} device_path RANKS ${ranks} LABELS device
    ENVIRONMENT SKUA_TEST_MEMORY=test SKUA_DEVICE_IPC_IDLE_MS=0 ARGUMENTS --gtest_filter=DeviceReduction.*)
endforeach()
foreach(chapter p2p collective reduction)
  skua_add_job(${chapter}.separate_gpus ${chapter} RANKS 3 LABELS device
    ENVIRONMENT SKUA_TEST_MEMORY=test SKUA_DEVICE_TIME_SLICED=0 SKUA_DEVICE_REDUCE_THRESHOLD=4K)
endforeach()
skua_add_job(p2p.device_fragments p2p RANKS 2 LABELS device
  ENVIRONMENT SKUA_TEST_MEMORY=test SKUA_DEVICE_IPC=0 SKUA_DEVICE_HOST_POOL=0)

skua_add_conformance_program(device_memory standard)
skua_add_job(device_memory.np2 device_memory ${skua_run_device} LABELS device)

include(Networks.cmake)

# Streams need a device.
skua_add_conformance_program(stream standard mpich)
function(add_stream_job name)
  skua_add_job(stream.${name} stream LABELS device ${ARGN})
endfunction()
add_stream_job(np1 RANKS 1 ENVIRONMENT SKUA_TEST_MEMORY=test)
add_stream_job(np2 RANKS 2 ENVIRONMENT SKUA_TEST_MEMORY=test)
add_stream_job(mpich RANKS 3 ABI mpich ENVIRONMENT SKUA_TEST_MEMORY=test)
add_stream_job(mixed ${skua_run_mixed})
add_stream_job(threaded ${skua_run_threaded} ENVIRONMENT SKUA_TEST_MEMORY=test-managed)
add_stream_job(in_place RANKS 3 ENVIRONMENT SKUA_TEST_MEMORY=test SKUA_DEVICE_STREAM_STAGE_LIMIT=0
  SKUA_DEVICE_TIME_SLICED=0 SKUA_DEVICE_IPC_IDLE_MS=0 ARGUMENTS --gtest_filter=-*NeedsNothingOfTheGpu)

if(SKUA_MPICH_ABI AND SKUA_OPENMPI_ABI)
  add_test(NAME conformance.coverage COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_coverage.py)
  set_tests_properties(conformance.coverage PROPERTIES
    ENVIRONMENT "TEST_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/mpi/bindings" TIMEOUT 120)
endif()

include(Collectives.cmake)
