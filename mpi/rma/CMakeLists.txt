skua_add_layer(rma
  SOURCES access.cpp attachments.cpp creation.cpp cross_memory.cpp epochs.cpp messenger.cpp operation.cpp
          packet.cpp window.cpp
  USES skua_comm)
