foreach(name check_includes comparison tidy)
  add_test(NAME scripts.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(scripts.${name} PROPERTIES
    ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts TIMEOUT 120)
endforeach()
