skua_add_layer(tool
  SOURCES categories.cpp control_variables.cpp events.cpp interface.cpp performance_variables.cpp
  USES skua_p2p)
