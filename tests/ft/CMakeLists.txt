add_executable(survivor survivor.cpp)
target_link_libraries(survivor PRIVATE mpi_abi)

# add_kill_test(name first_seed jobs [option of kills.py])
function(add_kill_test name first_seed jobs)
  add_test(NAME ft.kills.${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/kills.py ${ARGN}
    $<TARGET_FILE:mpirun> $<TARGET_FILE:survivor> ${first_seed} ${jobs})
  set_tests_properties(ft.kills.${name} PROPERTIES TIMEOUT 300)
endfunction()

add_kill_test(shm 0 48)
foreach(network ucx ofi)
  if(TARGET transport_${network})
    add_kill_test(${network} 100 16)
    set_tests_properties(ft.kills.${network} PROPERTIES ENVIRONMENT SKUA_TRANSPORT=${network} LABELS heavy)
  endif()
endforeach()
if(TARGET transport_ucx OR TARGET transport_ofi)
  add_kill_test(hosts 200 16 --hosts)
  set_tests_properties(ft.kills.hosts PROPERTIES LABELS heavy)
endif()

skua_add_command_test(ft.launcher test_launcher)
