skua_add_layer(comm
  SOURCES creation.cpp intercomm.cpp lifecycle.cpp link.cpp split.cpp texts.cpp
  USES skua_check skua_profile skua_diagnosis skua_ft skua_stream)
