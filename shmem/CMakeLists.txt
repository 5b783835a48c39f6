# The engine is part of every MPI library, so that a program that uses both interfaces has one runtime.
add_library(skua_shmem_engine OBJECT
  engine/access.cpp engine/allocator.cpp engine/collectives.cpp engine/heap.cpp engine/locks.cpp
  engine/settings.cpp engine/static_data.cpp engine/teams.cpp engine/waiting.cpp engine/world.cpp)
target_link_libraries(skua_shmem_engine PUBLIC skua_rma)
foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    target_link_libraries(${library} PRIVATE skua_shmem_engine)
  endif()
endforeach()

set(include ${PROJECT_BINARY_DIR}/include)
add_custom_command(
  OUTPUT entry_points.cpp ${include}/shmem.h ${include}/pshmem.h
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${include} entry_points.cpp
  DEPENDS generate.py api.table types.h shmem.h.in pshmem.h.in entry_points.cpp.in
  COMMENT "Generating OpenSHMEM's headers and entry points")
install(FILES ${include}/shmem.h ${include}/pshmem.h DESTINATION include)
skua_ship_file(shmemx.h include)
foreach(header shmem.h shmemx.h pshmem.h)
  skua_ship_link(include/mpp/${header} ../${header})
endforeach()

add_library(skua_shmem_entry_points OBJECT ${CMAKE_CURRENT_BINARY_DIR}/entry_points.cpp)
target_compile_options(skua_shmem_entry_points PRIVATE -fno-plt -fno-semantic-interposition)
# From the layers it takes only what has no state: fail() and Alarm.
target_link_libraries(skua_shmem_entry_points PUBLIC skua_transport)

# add_oshmem(target mpi_library folder version)
function(add_oshmem target mpi_library folder version)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE skua_shmem_entry_points ${mpi_library})
  target_include_directories(${target} INTERFACE ${include})
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME oshmem SOVERSION ${version} INSTALL_RPATH $ORIGIN
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} DESTINATION ${folder})
endfunction()

add_oshmem(oshmem mpi_abi lib 1)
if(TARGET mpi_openmpi)
  add_oshmem(oshmem_openmpi mpi_openmpi lib/skua/openmpi 40)
endif()
