skua_add_unit_test(mutation SOURCES mutation_test.cpp targets.cpp USES skua_launcher)

set(SKUA_FUZZ_COMPILER "" CACHE STRING "A clang++ with libFuzzer, to build the target `fuzzer` with")
if(NOT SKUA_FUZZ_COMPILER)
  return()
endif()

# Only the parsers are compiled again. What they call comes from the ordinary build.
set(sources tests/fuzz/libfuzzer tests/fuzz/targets mpi/base/bundle mpi/base/parameter mpi/base/parsing)
foreach(parser command_line foreign_options options placement/hosts placement/layout placement/placement tree/messages
               placement/allocation)
  list(APPEND sources pmix/launcher/${parser})
endforeach()
set(compile ${SKUA_FUZZ_COMPILER} -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  add_custom_command(OUTPUT ${name}.o DEPFILE ${name}.d
    COMMAND ${compile} -I${PROJECT_SOURCE_DIR} -MD -c ${PROJECT_SOURCE_DIR}/${source}.cpp -o ${name}.o)
  list(APPEND objects ${name}.o)
endforeach()
set(layers $<TARGET_FILE:skua_launcher> $<TARGET_FILE:skua_accelerator> $<TARGET_FILE:skua_pmix_client>
  $<TARGET_FILE:skua_base>)
add_custom_target(fuzzer DEPENDS ${objects} skua_launcher
  COMMAND ${compile} ${objects} ${layers} ${hwloc_LDFLAGS} ${libevent_LDFLAGS} ${pmix_LDFLAGS} -o fuzzer)
