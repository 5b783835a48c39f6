skua_add_layer(comm
  SOURCES creation.cpp intercomm.cpp lifecycle.cpp split.cpp
  USES skua_check skua_stream)
