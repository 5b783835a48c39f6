skua_add_layer(base
  SOURCES bundle.cpp component.cpp cpus.cpp error.cpp copy_past_cache.cpp pool.cpp handle_table.cpp install.cpp parameter.cpp parameters.cpp
          parsing.cpp process.cpp statistics.cpp text.cpp threading.cpp
          foreign_settings.cpp memcheck.cpp socket.cpp spelling.cpp
  USES Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(install.cpp PROPERTIES COMPILE_DEFINITIONS SKUA_VERSION="${PROJECT_VERSION}")

include(CheckIncludeFileCXX)
check_include_file_cxx(valgrind/memcheck.h SKUA_HAS_MEMCHECK)
if(SKUA_HAS_MEMCHECK)
  set_source_files_properties(memcheck.cpp PROPERTIES COMPILE_DEFINITIONS SKUA_HAS_MEMCHECK)
endif()
add_feature_info(memcheck SKUA_HAS_MEMCHECK "annotations for Valgrind (needs valgrind/memcheck.h)")
