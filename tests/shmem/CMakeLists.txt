add_executable(shmem_standard shmem_test.c)
target_link_libraries(shmem_standard PRIVATE oshmem Threads::Threads)

foreach(ranks 1 2 5)
  skua_add_job(shmem.np${ranks} shmem RANKS ${ranks})
endforeach()
skua_add_job(shmem.threaded shmem RANKS 2 ARGUMENTS --thread-multiple)
skua_add_job(shmem.rma_messages shmem RANKS 3 ARGUMENTS --thread-multiple ENVIRONMENT SKUA_RMA_SHARED_MEMORY=0)
if(TARGET transport_ucx OR TARGET transport_ofi)
  skua_add_job(shmem.network shmem RANKS 4
    WRAPPER ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/cluster/on_hosts.py --network --least-bytes 1000000)
endif()

skua_add_command_test(commands.shmem test_programs)
