foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    add_executable(mishaps_${library} mishaps.cpp)
    target_compile_options(mishaps_${library} PRIVATE -g)
    target_link_libraries(mishaps_${library} PRIVATE ${library} Threads::Threads)
  endif()
endforeach()

skua_add_command_test(commands.diagnosis test_diagnosis HEAVY)
