skua_add_layer(pmix_client SOURCES job.cpp origin.cpp USES skua_base PkgConfig::pmix)
