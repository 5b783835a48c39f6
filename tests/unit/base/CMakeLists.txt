skua_add_unit_test(base SOURCES cpus_test.cpp object_test.cpp settings_test.cpp USES skua_base)
