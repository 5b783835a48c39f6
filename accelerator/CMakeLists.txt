skua_add_layer(accelerator SOURCES locate.cpp USES skua_base)
