# The manual, the shell completions, the environment module and the packages.

set(share ${PROJECT_BINARY_DIR}/share)
set(bindings ${PROJECT_SOURCE_DIR}/mpi/bindings)
set(python ${CMAKE_COMMAND} -E env PYTHONPATH=${bindings}:${CMAKE_CURRENT_SOURCE_DIR} ${Python3_EXECUTABLE} -B)
file(GLOB generator CONFIGURE_DEPENDS manual/*.py ${bindings}/generator/*.py ${bindings}/generator/fortran/*.py)
file(GLOB api CONFIGURE_DEPENDS manual/text/* ${bindings}/api/* ${bindings}/fortran/*.table)
file(GLOB topics CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB sources CONFIGURE_DEPENDS completion/* manual/commands/*)

add_custom_command(OUTPUT functions.stamp
  COMMAND ${python} -m manual ${PROJECT_VERSION} functions ${share}
  COMMAND ${CMAKE_COMMAND} -E touch functions.stamp
  DEPENDS ${generator} ${api}
  COMMENT "Generating the functions' man pages" VERBATIM)
add_custom_command(OUTPUT commands.stamp
  COMMAND ${python} -m manual ${PROJECT_VERSION} commands ${share} $<TARGET_FILE:skua_describe>
  COMMAND ${CMAKE_COMMAND} -E touch commands.stamp
  DEPENDS ${generator} ${topics} ${sources} skua_describe ${PROJECT_SOURCE_DIR}/bench/options.cpp
          ${PROJECT_SOURCE_DIR}/wrappers/skua_info.cpp
  COMMENT "Generating the commands' man pages and completions" VERBATIM)
add_custom_target(manual ALL DEPENDS functions.stamp commands.stamp)
add_custom_target(parameter_reference
  COMMAND ${python} -m manual ${PROJECT_VERSION} reference ${PROJECT_SOURCE_DIR}/docs $<TARGET_FILE:skua_describe>
  VERBATIM)

if(NOT SKUA_HAS_FORTRAN)
  set(not_built REGEX "/(mpif[^/]*|skua-bench-fortran\\.1)$" EXCLUDE)
endif()
install(DIRECTORY ${share}/man/man1 ${share}/man/man5 DESTINATION share/man ${not_built})
install(DIRECTORY ${share}/bash-completion ${share}/zsh DESTINATION share)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/skua)
install(DIRECTORY ${share}/man/man3 ${share}/man/man7 DESTINATION share/man COMPONENT doc)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/skua COMPONENT doc)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/skua COMPONENT doc
  PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)

configure_file(modulefile.in ${PROJECT_VERSION} @ONLY)
skua_ship_file(${CMAKE_CURRENT_BINARY_DIR}/${PROJECT_VERSION} share/modulefiles/skua)

include(Packages.cmake)
