skua_add_layer(pmix_client SOURCES bulletin.cpp host_map.cpp job.cpp origin.cpp own_launcher.cpp services.cpp rank_status.cpp
  USES skua_base PkgConfig::pmix)
