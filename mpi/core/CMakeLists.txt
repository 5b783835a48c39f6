skua_add_layer(core
  SOURCES attributes.cpp errhandler.cpp error_codes.cpp group.cpp info.cpp
  USES skua_pmix_client)
