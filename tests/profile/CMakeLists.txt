skua_add_unit_test(profile SOURCES results_test.cpp USES skua_profile)

foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    add_executable(workload_${library} workload.cpp)
    target_compile_options(workload_${library} PRIVATE -g)
    target_link_libraries(workload_${library} PRIVATE ${library} skua_test_device)
  endif()
endforeach()

skua_add_command_test(commands.profile test_profile)
