skua_add_component(accelerator_test TEST_ONLY
  SOURCES test_accelerator.cpp test_memory.cpp test_stream.cpp USES Threads::Threads)
target_compile_options(accelerator_test PRIVATE -O1 -ffp-contract=off -fno-strict-aliasing)

add_library(skua_test_device STATIC test_device.cpp)
target_include_directories(skua_test_device PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(skua_test_device PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(skua_test_device PRIVATE
  SKUA_TEST_ACCELERATOR="${SKUA_LIB_DIR}/skua/components/accelerator_test.so")
add_dependencies(skua_test_device accelerator_test)
