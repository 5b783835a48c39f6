# skua_add_fortran(target FAMILY abi C_LIBRARY target LIBRARY folder/name VERSION n MODULES names
#                  [HEADERS mpif.h] [SOURCES ...] [WITHOUT chapters])
function(skua_add_fortran target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FAMILY;C_LIBRARY;LIBRARY;VERSION" "MODULES;HEADERS;SOURCES;WITHOUT")
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${arg_FAMILY})
  set(chapters ${hot_chapters} ${cold_chapters})
  list(REMOVE_ITEM chapters tool ${arg_WITHOUT})
  list(TRANSFORM chapters REPLACE ".+" api/\\0.table OUTPUT_VARIABLE tables)
  file(GLOB extensions ../abi/${arg_FAMILY}/extensions.table)
  list(TRANSFORM arg_MODULES REPLACE ".+" ${generated}/\\0.f90 OUTPUT_VARIABLE modules)
  file(GLOB inputs ../api/* ../generator/*.py ../generator/fortran/*.py *.table modules/*)

  add_custom_command(
    OUTPUT ${generated}/stamp
    BYPRODUCTS ${generated}/entry_points.cpp ${generated}/procedure_names.h ${modules} ${arg_HEADERS}
    COMMAND Python3::Interpreter -B -m generator.fortran ${arg_FAMILY} ${generated} ${tables} ${extensions}
            --header=${arg_HEADERS}
    COMMAND ${CMAKE_COMMAND} -E touch ${generated}/stamp
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/..
    DEPENDS ${inputs} ${extensions}
    COMMENT "Generating the Fortran bindings of the ${arg_FAMILY} family")
  add_custom_target(${target}_generated DEPENDS ${generated}/stamp)

  add_library(${target} SHARED
    ${generated}/entry_points.cpp callbacks.cpp procedures.cpp sections.cpp text.cpp ${modules} ${arg_SOURCES})
  add_dependencies(${target} ${target}_generated)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} family/${arg_FAMILY} ${generated})
  # The glue only passes arguments on, so that more optimisation would only take time.
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-plt $<$<CONFIG:Release>:-O1 -foptimize-sibling-calls>>)
  target_link_libraries(${target} PUBLIC ${arg_C_LIBRARY})
  cmake_path(GET arg_LIBRARY PARENT_PATH folder)
  cmake_path(GET arg_LIBRARY FILENAME name)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${arg_VERSION} INSTALL_RPATH $ORIGIN
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} Fortran_MODULE_DIRECTORY ${generated})
  install(TARGETS ${target} DESTINATION ${folder})
endfunction()

set(include ${PROJECT_BINARY_DIR}/include)
skua_add_fortran(mpi_fortran FAMILY standard C_LIBRARY mpi_abi LIBRARY lib/skua_fortran VERSION 1
  MODULES types mpi mpi_f08 HEADERS ${include}/mpif.h)
set_target_properties(mpi_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${include})
install(FILES ${include}/mpif.h ${include}/mpi.mod ${include}/mpi_f08.mod DESTINATION include)

if(TARGET mpi_mpich)
  skua_add_fortran(mpi_mpich_fortran FAMILY mpich C_LIBRARY mpi_mpich LIBRARY lib/skua/mpich/mpifort VERSION 12
    MODULES types SOURCES family/mpich/status_sentinels.cpp)
  skua_ship_link(lib/skua/mpich/libmpichfort.so.12 libmpifort.so.12)
  skua_ship_link(lib/skua/mpich/libmpifort.so.0 libmpifort.so.12)
endif()

if(TARGET mpi_openmpi)
  skua_add_fortran(mpi_openmpi_fortran FAMILY openmpi C_LIBRARY mpi_openmpi LIBRARY lib/skua/openmpi/mpi_mpifh
    VERSION 40 MODULES types WITHOUT streams)
  skua_ship_link(lib/skua/openmpi/libmpi_usempif08.so.40 libmpi_mpifh.so.40)
  skua_ship_link(lib/skua/openmpi/libmpi_usempi_ignore_tkr.so.40 libmpi_mpifh.so.40)
endif()
