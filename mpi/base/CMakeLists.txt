skua_add_layer(base
  SOURCES component.cpp cpus.cpp error.cpp copy_past_cache.cpp pool.cpp handle_table.cpp install.cpp parameter.cpp parameters.cpp
          parsing.cpp process.cpp statistics.cpp text.cpp threading.cpp
          foreign_settings.cpp spelling.cpp
  USES Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(install.cpp PROPERTIES COMPILE_DEFINITIONS SKUA_VERSION="${PROJECT_VERSION}")
