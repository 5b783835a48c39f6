skua_add_layer(wrappers SOURCES compiler_command.cpp USES skua_base)

function(skua_add_wrapper name variable compiler)
  skua_add_command(${name} SOURCES compiler_main.cpp USES skua_wrappers)
  target_compile_definitions(${name} PRIVATE COMPILER_VARIABLE="${variable}" DEFAULT_COMPILER="${compiler}")
endfunction()

skua_add_wrapper(mpicc CC cc)
skua_add_wrapper(mpicxx CXX c++)
skua_ship_link(bin/mpic++ mpicxx)

skua_add_command(skua-info SOURCES skua_info.cpp gpu_report.cpp USES skua_accelerator)

configure_file(skua.pc.in skua.pc @ONLY)
skua_ship_file(${CMAKE_CURRENT_BINARY_DIR}/skua.pc lib/pkgconfig)
# The names that CMake, Meson and hand-written builds ask for.
foreach(name mpi mpi-c mpi-cxx ompi ompi-c ompi-cxx)
  skua_ship_link(lib/pkgconfig/${name}.pc skua.pc)
endforeach()
