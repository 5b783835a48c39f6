skua_add_unit_test(launcher SOURCES placement_test.cpp request_test.cpp USES skua_launcher)
