skua_add_layer(accelerator
  SOURCES device.cpp holds.cpp import_cache.cpp library_watch.cpp locate.cpp program_stream.cpp queue.cpp
  USES skua_base)

# library_watch.hpp says what these empty libraries are for.
set(sentinels 8)
set_source_files_properties(library_watch.cpp PROPERTIES COMPILE_DEFINITIONS SKUA_SENTINELS=${sentinels})
add_library(skua_sentinel_code OBJECT sentinel.c)
foreach(number RANGE 1 ${sentinels})
  add_library(skua_sentinel_${number} MODULE $<TARGET_OBJECTS:skua_sentinel_code>)
  set_target_properties(skua_sentinel_${number} PROPERTIES
    PREFIX "" OUTPUT_NAME ${number} INSTALL_RPATH "" LIBRARY_OUTPUT_DIRECTORY ${SKUA_LIB_DIR}/skua/sentinels)
  install(TARGETS skua_sentinel_${number} DESTINATION lib/skua/sentinels)
  add_dependencies(skua_accelerator skua_sentinel_${number})
endforeach()

# skua_add_gpu_component(vendor image): gpu/ behind a vendor's header, with the kernels that `image` holds.
function(skua_add_gpu_component vendor image)
  skua_add_component(accelerator_${vendor}
    SOURCES vendor.cpp ../gpu/driver.cpp ../gpu/engine.cpp ${image}
    USES Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_definitions(accelerator_${vendor} PRIVATE SKUA_VENDOR_HEADER="accelerator/${vendor}/vendor.hpp")
  set_source_files_properties(../gpu/engine.cpp PROPERTIES
    COMPILE_DEFINITIONS SKUA_KERNEL_IMAGE="${image}" OBJECT_DEPENDS ${image})
endfunction()

add_subdirectory(cuda)
add_subdirectory(rocm)
