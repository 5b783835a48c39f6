add_executable(pmix_rank pmix_rank.cpp)
target_link_libraries(pmix_rank PRIVATE skua_pmix_client)
add_executable(tenant tenant.cpp)
target_link_libraries(tenant PRIVATE mpi_abi)

foreach(topic dynamic launch failures output redirect wrappers info gpus migration)
  skua_add_command_test(commands.${topic} test_${topic})
endforeach()
# The leak checker needs to trace its process, which these surroundings forbid.
skua_add_command_test(commands.containers test_containers HEAVY)
