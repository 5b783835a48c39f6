# A language must be enabled above every folder that uses it. The bindings read GNU Fortran's array descriptors.

option(SKUA_FORTRAN "Build the Fortran bindings if there is a GNU Fortran compiler" ON)
set(SKUA_HAS_FORTRAN OFF)
if(SKUA_FORTRAN)
  find_program(CMAKE_Fortran_COMPILER NAMES $ENV{FC} gfortran)
  if(CMAKE_Fortran_COMPILER)
    enable_language(Fortran)
    string(COMPARE EQUAL "${CMAKE_Fortran_COMPILER_ID}" GNU SKUA_HAS_FORTRAN)
  endif()
endif()
add_feature_info(fortran SKUA_HAS_FORTRAN "mpifort, and the Fortran libraries of all ABIs (needs gfortran)")
