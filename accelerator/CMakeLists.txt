skua_add_layer(accelerator
  SOURCES device.cpp import_cache.cpp library_watch.cpp locate.cpp queue.cpp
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

add_subdirectory(cuda)
