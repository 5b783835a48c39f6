# Required libraries. An optional one is looked for by the folder that uses it.

include(FeatureSummary)
find_package(Threads REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.4)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core>=2.1 libevent_pthreads)
pkg_check_modules(pmix REQUIRED IMPORTED_TARGET pmix>=4.2)
