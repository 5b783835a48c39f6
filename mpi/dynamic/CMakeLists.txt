skua_add_layer(dynamic
  SOURCES connect.cpp line.cpp names.cpp ports.cpp spawn.cpp waiting.cpp
  USES skua_comm)
