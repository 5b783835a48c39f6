skua_add_layer(io
  SOURCES access.cpp agreement.cpp bus_errors.cpp descriptor.cpp direct.cpp file.cpp file_layout.cpp hints.cpp
          mapped_region.cpp opening.cpp representation.cpp shared_pointer.cpp two_phase.cpp view.cpp
  USES skua_comm)
