# find_package(Skua [COMPONENTS Fortran OpenSHMEM]) gives the libraries Skua::MPI, Skua::Fortran and
# Skua::OpenSHMEM, and the program Skua::mpirun.

# The install may have been moved, and this file may be reached through a link.
get_filename_component(Skua_PREFIX "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(Skua_PREFIX "${Skua_PREFIX}/../../.." ABSOLUTE)

function(_skua_import component library uses)
  set(file "${Skua_PREFIX}/lib/${library}")
  if(NOT EXISTS "${file}")
    return()
  endif()
  set(Skua_${component}_FOUND TRUE PARENT_SCOPE)
  if(NOT TARGET Skua::${component})
    add_library(Skua::${component} SHARED IMPORTED)
    set_target_properties(Skua::${component} PROPERTIES
      IMPORTED_LOCATION "${file}" IMPORTED_SONAME ${library}
      INTERFACE_INCLUDE_DIRECTORIES "${Skua_PREFIX}/include" INTERFACE_LINK_LIBRARIES "${uses}")
  endif()
endfunction()

_skua_import(MPI libmpi_abi.so.1 "")
_skua_import(Fortran libskua_fortran.so.1 Skua::MPI)
_skua_import(OpenSHMEM liboshmem.so.1 Skua::MPI)

if(NOT TARGET Skua::mpirun)
  add_executable(Skua::mpirun IMPORTED)
  set_target_properties(Skua::mpirun PROPERTIES IMPORTED_LOCATION "${Skua_PREFIX}/bin/mpirun")
endif()

foreach(_skua_component IN LISTS Skua_FIND_COMPONENTS)
  if(Skua_FIND_REQUIRED_${_skua_component} AND NOT Skua_${_skua_component}_FOUND)
    set(Skua_FOUND FALSE)
    set(Skua_NOT_FOUND_MESSAGE "The Skua in ${Skua_PREFIX} has no component ${_skua_component}")
  endif()
endforeach()
