# Each has a table in api/ and a header in c/. The cold ones are compiled for size.
set(hot_chapters point_to_point completion collectives neighbourhood partitioned one_sided)
set(cold_chapters attributes communicators datatypes dynamic environment errors fault_tolerance files
  groups info interoperability streams tool topologies)

set(shared_sources
  entry.cpp observation.cpp c/collectives.cpp c/completion.cpp c/environment.cpp c/files.cpp c/tool.cpp
  fortran/bridge.cpp fortran/from_fortran.cpp
  kinds/buffers.cpp kinds/communicators.cpp kinds/objects.cpp kinds/operands.cpp kinds/values.cpp)

# skua_add_abi(target ABI column LIBRARY folder/name VERSION n HEADER folder [SOURCES ...])
function(skua_add_abi target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "ABI;LIBRARY;VERSION;HEADER" "SOURCES")
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${arg_ABI})
  set(header ${PROJECT_BINARY_DIR}/${arg_HEADER}/mpi.h)
  set(chapters ${hot_chapters} ${cold_chapters})
  list(TRANSFORM chapters REPLACE ".+" ${CMAKE_CURRENT_SOURCE_DIR}/api/\\0.table OUTPUT_VARIABLE tables)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/abi/${arg_ABI}/extensions.table)
    list(APPEND tables ${CMAKE_CURRENT_SOURCE_DIR}/abi/${arg_ABI}/extensions.table)
    list(APPEND chapters extensions)
    list(APPEND cold_chapters extensions)
  endif()
  list(TRANSFORM chapters REPLACE ".+" ${generated}/\\0.cpp OUTPUT_VARIABLE entry_points)
  list(TRANSFORM cold_chapters REPLACE ".+" ${generated}/\\0.cpp OUTPUT_VARIABLE cold_entry_points)
  file(GLOB inputs api/* generator/*.py abi/${arg_ABI}/*.in abi/${arg_ABI}/*.txt abi/${arg_ABI}/*.table)

  add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${header} ${entry_points} ${generated}/mpi_types.h ${generated}/constant_lists.h
               ${generated}/exports.map
    COMMAND Python3::Interpreter -B -m generator ${arg_ABI} ${header} ${generated} ${tables}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${inputs}
    COMMENT "Generating the bindings of the ${arg_ABI} ABI")
  add_custom_target(${target}_generated DEPENDS ${generated}/stamp)

  add_library(${target} SHARED ${entry_points} ${shared_sources} ${arg_SOURCES})
  add_dependencies(${target} ${target}_generated)
  set_source_files_properties(${cold_entry_points} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  target_include_directories(${target}
    PRIVATE abi/${arg_ABI} ${generated}
    INTERFACE ${PROJECT_BINARY_DIR}/${arg_HEADER})
  target_link_libraries(${target} PRIVATE skua_comm skua_dynamic skua_io skua_rma skua_tool skua_topo)
  target_link_options(${target} PRIVATE LINKER:--version-script=${generated}/exports.map LINKER:-z,nodelete)
  if(NOT SKUA_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  cmake_path(GET arg_LIBRARY PARENT_PATH folder)
  cmake_path(GET arg_LIBRARY FILENAME name)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${arg_VERSION} INSTALL_RPATH "" LINK_DEPENDS ${generated}/exports.map
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  install(TARGETS ${target} DESTINATION ${folder})
  set(extensions ${PROJECT_BINARY_DIR}/${arg_HEADER}/mpi-ext.h)
  file(GENERATE OUTPUT ${extensions} INPUT api/mpi-ext.h.in)
  install(FILES ${header} ${extensions} DESTINATION ${arg_HEADER})
endfunction()

skua_add_abi(mpi_abi ABI standard LIBRARY lib/mpi_abi VERSION 1 HEADER include)
skua_ship_link(lib/libmpi.so libmpi_abi.so.1)

option(SKUA_MPICH_ABI "Build the library that stands in for MPICH's" ON)
if(SKUA_MPICH_ABI)
  skua_add_abi(mpi_mpich ABI mpich LIBRARY lib/skua/mpich/mpi VERSION 12 HEADER include/skua/mpich
    SOURCES abi/mpich/extensions.cpp abi/mpich/polling.cpp abi/mpich/symbols.cpp)
  # Debian's and MVAPICH's names for it, and the C++ libraries, which programs link to but seldom use.
  foreach(name libmpich.so.12 libmpi.so.0 libmpicxx.so.12 libmpichcxx.so.12 libmpicxx.so.0)
    skua_ship_link(lib/skua/mpich/${name} libmpi.so.12)
  endforeach()
endif()

option(SKUA_OPENMPI_ABI "Build the library that stands in for Open MPI's" ON)
if(SKUA_OPENMPI_ABI)
  skua_add_abi(mpi_openmpi ABI openmpi LIBRARY lib/skua/openmpi/mpi VERSION 40 HEADER include/skua/openmpi
    SOURCES abi/openmpi/cxx_bindings.cpp abi/openmpi/extensions.cpp abi/openmpi/symbols.cpp)
  target_link_libraries(mpi_openmpi PRIVATE PkgConfig::hwloc)
  skua_ship_link(lib/skua/openmpi/libmpi_cxx.so.40 libmpi.so.40)
endif()

if(SKUA_HAS_FORTRAN)
  add_subdirectory(fortran)
endif()
