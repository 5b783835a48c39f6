skua_add_layer(base
  SOURCES bundle.cpp component.cpp cpus.cpp error.cpp copy_past_cache.cpp pool.cpp handle_table.cpp install.cpp parameter.cpp parameters.cpp
          parsing.cpp process.cpp statistics.cpp text.cpp threading.cpp
          foreign_settings.cpp memcheck.cpp socket.cpp spelling.cpp symbols.cpp
  USES Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(install.cpp PROPERTIES COMPILE_DEFINITIONS SKUA_VERSION="${PROJECT_VERSION}")

include(CheckIncludeFileCXX)
check_include_file_cxx(valgrind/memcheck.h SKUA_HAS_MEMCHECK)
if(SKUA_HAS_MEMCHECK)
  set_source_files_properties(memcheck.cpp PROPERTIES COMPILE_DEFINITIONS SKUA_HAS_MEMCHECK)
endif()
add_feature_info(memcheck SKUA_HAS_MEMCHECK "annotations for Valgrind (needs valgrind/memcheck.h)")

# GCC comes with this library, in a folder that only the compiler knows.
include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_LIBRARIES backtrace)
  check_cxx_source_compiles("#include <backtrace.h>
    int main() { return !backtrace_create_state(nullptr, 1, nullptr, nullptr); }" SKUA_HAS_BACKTRACE)
endblock()
if(SKUA_HAS_BACKTRACE)
  target_link_libraries(skua_base PRIVATE backtrace)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=include
    OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  # The folder is named for clang-tidy.
  set_source_files_properties(symbols.cpp PROPERTIES
    COMPILE_DEFINITIONS SKUA_HAS_BACKTRACE COMPILE_OPTIONS -idirafter${compiler_headers})
endif()
add_feature_info(source_lines SKUA_HAS_BACKTRACE "source lines in reports of errors, deadlocks and crashes (needs libbacktrace)")
