skua_add_layer(diagnosis
  SOURCES crash.cpp description.cpp diagnosis.cpp threads.cpp witness.cpp
  USES skua_check)
