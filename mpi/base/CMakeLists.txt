skua_add_layer(base
  SOURCES error.cpp handle_table.cpp text.cpp threading.cpp parameters.cpp
  USES Threads::Threads ${CMAKE_DL_LIBS})
