skua_add_layer(dynamic
  SOURCES connect.cpp line.cpp meeting.cpp names.cpp ports.cpp spawn.cpp
  USES skua_comm)
