skua_add_unit_test(check SOURCES model_test.cpp USES skua_check)

function(add_scenarios name library)
  add_executable(${name} scenarios.cpp)
  target_compile_options(${name} PRIVATE -g ${ARGN})
  target_link_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE ${library} skua_test_device)
endfunction()

foreach(library mpi_abi mpi_mpich mpi_openmpi)
  if(TARGET ${library})
    add_scenarios(scenarios_${library} ${library})
  endif()
endforeach()
if(NOT SKUA_SANITIZE)
  add_scenarios(scenarios_asan mpi_abi -fsanitize=address)
endif()

skua_add_command_test(commands.check test_check)
