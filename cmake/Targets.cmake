# The kinds of target that Skua is made of.

# skua_add_layer(name SOURCES ... USES ...): one folder of the library, compiled once for all ABIs.
function(skua_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(skua_${name} STATIC ${arg_SOURCES})
  target_include_directories(skua_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(skua_${name} PUBLIC ${arg_USES})
endfunction()

# skua_add_command(name SOURCES ... USES ...): a program in bin/.
function(skua_add_command name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SKUA_BIN_DIR})
  install(TARGETS ${name} DESTINATION bin)
endfunction()

# skua_add_component(name [TEST_ONLY] SOURCES ... USES ...): a library that is loaded with dlopen.
function(skua_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TEST_ONLY" "" "SOURCES;USES")
  add_library(${name} MODULE ${arg_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES
    PREFIX "" INSTALL_RPATH "" LIBRARY_OUTPUT_DIRECTORY ${SKUA_LIB_DIR}/skua/components)
  if(NOT arg_TEST_ONLY)
    # transport_ucx is packaged as skua-ucx.
    string(REGEX REPLACE ".*_" "" package ${name})
    install(TARGETS ${name} DESTINATION lib/skua/components COMPONENT ${package})
  endif()
endfunction()

# skua_ship_file(file folder): a file that lies in `folder` of both the build tree and an install.
function(skua_ship_file file folder)
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${folder}/${name} COPYONLY)
  install(FILES ${file} DESTINATION ${folder})
endfunction()

# skua_ship_link(path target): a relative symbolic link in both the build tree and an install.
function(skua_ship_link path target)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${target} ${PROJECT_BINARY_DIR}/${path} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${path} DESTINATION ${folder})
endfunction()
