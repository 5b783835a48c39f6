skua_add_unit_test(wrappers SOURCES wrappers_test.cpp USES skua_wrappers)

foreach(topic compilers manual packages)
  # Users' build systems would not link the sanitizers.
  skua_add_command_test(packaging.${topic} test_${topic} HEAVY)
endforeach()
set_tests_properties(packaging.manual PROPERTIES ENVIRONMENT_MODIFICATION
  PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/packaging:${PROJECT_SOURCE_DIR}/mpi/bindings)
set_tests_properties(packaging.packages PROPERTIES ENVIRONMENT_MODIFICATION
  "TEST_VERSION=set:${PROJECT_VERSION};TEST_CONFIG=set:$<CONFIG>")
