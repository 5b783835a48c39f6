# The benchmark and the examples check their own answers, so a short run of each is a test.

skua_add_unit_test(bench_buffer SOURCES buffer_test.cpp ${PROJECT_SOURCE_DIR}/bench/buffer.cpp)
target_include_directories(bench_buffer_test PRIVATE ${PROJECT_SOURCE_DIR})

function(add_program_test name ranks program)
  add_test(NAME programs.${name} COMMAND mpirun -n ${ranks} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(programs.${name} PROPERTIES TIMEOUT 120)
endfunction()

function(add_bench_refusal name message)
  add_program_test(bench_refuses_${name} 2 skua-bench ${ARGN})
  set_tests_properties(programs.bench_refuses_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

foreach(ranks 1 2 3)
  add_program_test(bench_on_${ranks} ${ranks} skua-bench --cases all --sizes 0,3,8,4099,300K --factors 1,2 --time 0)
endforeach()
add_program_test(bench_fresh 2 skua-bench --sizes 8,300K --time 0.002 --fresh --memory alloc_mem)
add_program_test(bench_unaligned 2 skua-bench --cases headline,one-sided,struct:64 --sizes 4099 --offset 3 --time 0)
add_program_test(bench_whole_job 2 skua-bench --whole-job)
add_bench_refusal(case "unknown case 'pong'" --cases barrier,pong)
add_bench_refusal(size "a size is '2G'" --sizes 8,2G)
add_bench_refusal(factor "a factor is '0'" --cases scaling --factors 0)
add_bench_refusal(option "unknown option '--quick'" --quick)

foreach(ranks 1 3 6)
  add_program_test(halo_on_${ranks} ${ranks} halo)
endforeach()
if(TARGET halo_cuda)
  # Without a GPU this one runs on the host.
  add_program_test(halo_cuda 4 halo_cuda)
  add_program_test(stream_solver 2 stream_solver)
  set_tests_properties(programs.stream_solver PROPERTIES SKIP_RETURN_CODE 77)
endif()

add_executable(mix mix/main.cpp mix/messages.cpp mix/model.cpp mix/storage.cpp)
target_include_directories(mix PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(mix PRIVATE mpi_abi)
# Its loops touch every byte that it moves.
target_compile_options(mix PRIVATE -O1)
add_program_test(mix_on_4 4 mix 1 3)
if(TARGET transport_ucx)
  add_test(NAME programs.mix_on_hosts COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/cluster/on_hosts.py
    $<TARGET_FILE:mpirun> -n 4 $<TARGET_FILE:mix> 2 2)
  set_tests_properties(programs.mix_on_hosts PROPERTIES TIMEOUT 120 LABELS heavy ENVIRONMENT UCX_TLS=tcp)
endif()
