foreach(topic compilers manual packages)
  add_test(NAME packaging.${topic}
    COMMAND Python3::Interpreter -B -m unittest test_${topic}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  # Users' build systems would not link the sanitizers.
  set_tests_properties(packaging.${topic} PROPERTIES
    TIMEOUT 300 LABELS heavy
    ENVIRONMENT "TEST_BUILD_DIR=${PROJECT_BINARY_DIR};TEST_VERSION=${PROJECT_VERSION};TEST_CONFIG=$<CONFIG>;\
PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/commands:${PROJECT_SOURCE_DIR}/packaging:${PROJECT_SOURCE_DIR}/mpi/bindings")
endforeach()
