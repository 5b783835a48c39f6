skua_add_layer(check
  SOURCES check.cpp collectives.cpp courier.cpp leaks.cpp ledger.cpp messages.cpp operation.cpp origin.cpp
    overlap.cpp report.cpp signature.cpp statement.cpp
  USES skua_coll)

# GCC comes with this library, in a folder that only the compiler knows.
include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_LIBRARIES backtrace)
  check_cxx_source_compiles("#include <backtrace.h>
    int main() { return !backtrace_create_state(nullptr, 1, nullptr, nullptr); }" SKUA_HAS_BACKTRACE)
endblock()
if(SKUA_HAS_BACKTRACE)
  target_link_libraries(skua_check PRIVATE backtrace)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=include
    OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  # The folder is named for clang-tidy.
  set_source_files_properties(origin.cpp PROPERTIES
    COMPILE_DEFINITIONS SKUA_HAS_BACKTRACE COMPILE_OPTIONS -idirafter${compiler_headers})
endif()
add_feature_info(source_lines SKUA_HAS_BACKTRACE "source lines in the reports of --check (needs libbacktrace)")
