skua_add_unit_test(core_objects SOURCES group_test.cpp objects_test.cpp USES skua_core)
