skua_add_layer(wrappers SOURCES compiler_command.cpp USES skua_base)

# skua_add_wrapper(name variable compiler [OR_VARIABLES "words"] [FLAGS "words"] [LIBRARIES "words"])
function(skua_add_wrapper name variable compiler)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "OR_VARIABLES;FLAGS;LIBRARIES" "")
  skua_add_command(${name} SOURCES compiler_main.cpp USES skua_wrappers)
  target_compile_definitions(${name} PRIVATE COMPILER_VARIABLE="${variable}" DEFAULT_COMPILER="${compiler}"
    OTHER_VARIABLES="${arg_OR_VARIABLES}" COMPILER_FLAGS="${arg_FLAGS}" LIBRARIES="${arg_LIBRARIES} mpi_abi")
endfunction()

skua_add_wrapper(mpicc CC cc)
skua_add_wrapper(mpicxx CXX c++)
skua_ship_link(bin/mpic++ mpicxx)
skua_add_wrapper(oshcc CC cc LIBRARIES oshmem)
skua_add_wrapper(oshcxx CXX c++ LIBRARIES oshmem)
skua_ship_link(bin/oshc++ oshcxx)

skua_add_command(skua-info SOURCES skua_info.cpp compatibility.cpp gpu_report.cpp USES skua_launcher skua_wrappers)

# The build runs this one, for the manual and the shell completions.
add_executable(skua_describe describe.cpp)
target_link_libraries(skua_describe PRIVATE skua_launcher)

configure_file(skua.pc.in skua.pc @ONLY)
skua_ship_file(${CMAKE_CURRENT_BINARY_DIR}/skua.pc lib/pkgconfig)
# The names that CMake, Meson and hand-written builds ask for.
foreach(name mpi mpi-c mpi-cxx ompi ompi-c ompi-cxx)
  skua_ship_link(lib/pkgconfig/${name}.pc skua.pc)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(SkuaConfigVersion.cmake COMPATIBILITY SameMajorVersion)
skua_ship_file(${CMAKE_CURRENT_BINARY_DIR}/SkuaConfigVersion.cmake lib/cmake/Skua)
skua_ship_file(SkuaConfig.cmake lib/cmake/Skua)

if(SKUA_HAS_FORTRAN)
  # Only the compiler that made the modules is sure to read them.
  skua_add_wrapper(mpifort FC ${CMAKE_Fortran_COMPILER} OR_VARIABLES F90 LIBRARIES skua_fortran)
  skua_ship_link(bin/mpif90 mpifort)
  # With mpif.h, one procedure gets buffers of many types. MPICH's mpif77 has this flag too.
  skua_add_wrapper(mpif77 F77 ${CMAKE_Fortran_COMPILER} OR_VARIABLES FC FLAGS -fallow-argument-mismatch
    LIBRARIES skua_fortran)

  configure_file(skua-fortran.pc.in skua-fortran.pc @ONLY)
  skua_ship_file(${CMAKE_CURRENT_BINARY_DIR}/skua-fortran.pc lib/pkgconfig)
  foreach(name mpi-fort ompi-fort ompi-f90 ompi-f77)
    skua_ship_link(lib/pkgconfig/${name}.pc skua-fortran.pc)
  endforeach()
endif()
