skua_add_unit_test(datatype
  SOURCES constructors_test.cpp random_types_test.cpp reducer_test.cpp section_test.cpp
  USES skua_datatype)
