skua_add_layer(topo
  SOURCES cartesian.cpp dimensions.cpp graphs.cpp hardware.cpp neighbourhood.cpp split_type.cpp topology.cpp
  USES skua_comm PkgConfig::hwloc)
