skua_add_unit_test(base SOURCES object_test.cpp settings_test.cpp USES skua_base)
