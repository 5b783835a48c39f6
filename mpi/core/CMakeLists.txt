skua_add_layer(core
  SOURCES attributes.cpp backoff.cpp builtin_errors.cpp communicator.cpp completion.cpp errhandler.cpp
    error_codes.cpp generalized_request.cpp group.cpp health.cpp info.cpp lane.cpp memory.cpp memory_kinds.cpp
    observer.cpp request.cpp request_table.cpp runtime.cpp session.cpp task_request.cpp
  USES skua_datatype skua_transport)
