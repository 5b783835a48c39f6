cmake_minimum_required(VERSION 3.25)
project(Skua VERSION 0.1.0 DESCRIPTION "A GPU-aware MPI" LANGUAGES C CXX)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
option(BUILD_TESTING "Build the tests" ON)
include(Settings)
include(Dependencies)
include(Targets)

# Lowest layer first: a folder includes only from those before it.
add_subdirectory(mpi/base)
add_subdirectory(pmix/client)
add_subdirectory(accelerator)
add_subdirectory(transport)
add_subdirectory(mpi/datatype)
add_subdirectory(mpi/core)
add_subdirectory(mpi/p2p)
add_subdirectory(mpi/coll)
add_subdirectory(mpi/comm)
add_subdirectory(mpi/topo)
add_subdirectory(mpi/bindings)

add_subdirectory(pmix/launcher)
add_subdirectory(wrappers)
add_subdirectory(bench)
add_subdirectory(examples)
skua_ship_file(etc/params.conf etc/skua)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

include(Summary)
