set(page ${CMAKE_CURRENT_SOURCE_DIR}/page.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} page_text)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page_text@)page\"\n" @ONLY)

skua_add_layer(profile
  SOURCES counters.cpp elf_file.cpp page.cpp places.cpp profile.cpp recorder.cpp results.cpp summary.cpp
  USES skua_check)
target_include_directories(skua_profile PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
