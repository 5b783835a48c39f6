skua_add_unit_test(match_queue SOURCES match_queue_test.cpp USES skua_base)
