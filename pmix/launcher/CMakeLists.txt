skua_add_layer(launcher
  SOURCES command_line.cpp daemon.cpp foreign_options.cpp options.cpp supervisor.cpp
          head/bulletin.cpp head/head.cpp head/inquiry.cpp head/job.cpp head/machines.cpp head/names.cpp
          head/printer.cpp head/roster.cpp head/view.cpp
          node/collector.cpp node/exchange.cpp node/input.cpp node/lookout.cpp node/node.cpp node/plan.cpp
          node/redirect.cpp node/server.cpp node/share.cpp
          tree/agents.cpp tree/doorway.cpp tree/link.cpp tree/messages.cpp tree/slurm.cpp tree/tree.cpp
          placement/allocation.cpp placement/gpus.cpp placement/hosts.cpp placement/layout.cpp placement/mapping.cpp
          placement/placement.cpp placement/topology.cpp
          system/environment.cpp system/event_loop.cpp system/guard.cpp system/output.cpp system/processes.cpp
          system/program.cpp
  USES skua_accelerator skua_pmix_client PkgConfig::hwloc PkgConfig::libevent PkgConfig::pmix)
skua_add_command(mpirun SOURCES main.cpp USES skua_launcher)
# Loading the C++ library would take a twentieth of a short job.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ SKUA_HAS_STATIC_LIBSTDCXX)
if(SKUA_HAS_STATIC_LIBSTDCXX AND NOT SKUA_SANITIZE)
  target_link_options(mpirun PRIVATE -static-libstdc++ LINKER:--gc-sections,--exclude-libs,libstdc++.a)
endif()
skua_ship_link(bin/mpiexec mpirun)
skua_ship_link(bin/oshrun mpirun)
skua_ship_file(leaks.supp share/skua)
skua_ship_file(valgrind.supp share/skua)

# It links to nothing, so it can have no sanitizer, stack protector or call that the compiler makes up.
add_library(redirect MODULE node/redirect_audit.cpp)
target_include_directories(redirect PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(redirect PRIVATE -fno-sanitize=all -fno-stack-protector -fno-builtin -fno-exceptions)
target_link_options(redirect PRIVATE -fno-sanitize=all -nostdlib LINKER:--no-undefined)
set_target_properties(redirect PROPERTIES PREFIX "" INSTALL_RPATH "" LIBRARY_OUTPUT_DIRECTORY ${SKUA_LIB_DIR}/skua)
install(TARGETS redirect DESTINATION lib/skua)
add_dependencies(mpirun redirect)
