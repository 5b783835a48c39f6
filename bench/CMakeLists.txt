skua_add_command(skua-bench
  SOURCES main.cpp options.cpp cases.cpp trial.cpp buffer.cpp host_memory.cpp cuda_memory.cpp
          job.cpp floor.cpp point_to_point.cpp datatypes.cpp collectives.cpp communicators.cpp
          files.cpp neighbourhood.cpp one_sided.cpp partitioned.cpp threads.cpp
  USES mpi_abi Threads::Threads ${CMAKE_DL_LIBS})

skua_add_command(skua-bench-openshmem SOURCES openshmem.c USES oshmem)

if(TARGET mpi_fortran)
  skua_add_command(skua-bench-fortran SOURCES fortran/main.f90 fortran/ping_pong.c USES mpi_fortran)
endif()
