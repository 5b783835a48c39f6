skua_add_layer(check
  SOURCES check.cpp collectives.cpp courier.cpp leaks.cpp ledger.cpp messages.cpp operation.cpp origin.cpp
    overlap.cpp report.cpp signature.cpp statement.cpp
  USES skua_coll)
