skua_add_layer(launcher
  SOURCES agents.cpp bulletin.cpp command_line.cpp daemon.cpp doorway.cpp environment.cpp event_loop.cpp exchange.cpp gpus.cpp
          guard.cpp head.cpp hosts.cpp input.cpp job.cpp layout.cpp link.cpp machines.cpp mapping.cpp messages.cpp
          node.cpp options.cpp output.cpp placement.cpp plan.cpp processes.cpp redirect.cpp roster.cpp server.cpp
          share.cpp slurm.cpp supervisor.cpp topology.cpp tree.cpp
          foreign_options.cpp inquiry.cpp lookout.cpp view.cpp
  USES skua_accelerator skua_pmix_client PkgConfig::hwloc PkgConfig::libevent PkgConfig::pmix)
skua_add_command(mpirun SOURCES main.cpp USES skua_launcher)
skua_ship_link(bin/mpiexec mpirun)
skua_ship_link(bin/oshrun mpirun)
skua_ship_file(leaks.supp share/skua)
skua_ship_file(valgrind.supp share/skua)

# It links to nothing, so it can have no sanitizer, stack protector or call that the compiler makes up.
add_library(redirect MODULE redirect_audit.cpp)
target_include_directories(redirect PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(redirect PRIVATE -fno-sanitize=all -fno-stack-protector -fno-builtin -fno-exceptions)
target_link_options(redirect PRIVATE -fno-sanitize=all -nostdlib LINKER:--no-undefined)
set_target_properties(redirect PROPERTIES PREFIX "" INSTALL_RPATH "" LIBRARY_OUTPUT_DIRECTORY ${SKUA_LIB_DIR}/skua)
install(TARGETS redirect DESTINATION lib/skua)
add_dependencies(mpirun redirect)
