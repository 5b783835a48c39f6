skua_add_layer(ft
  SOURCES council.cpp recovery.cpp
  USES skua_p2p)
