skua_add_unit_test(launcher SOURCES cluster_test.cpp gpu_test.cpp placement_test.cpp request_test.cpp USES skua_launcher)
set_source_files_properties(gpu_test.cpp PROPERTIES
  COMPILE_DEFINITIONS TWO_SOCKETS="${CMAKE_CURRENT_SOURCE_DIR}/two_sockets.xml")
