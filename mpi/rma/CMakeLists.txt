skua_add_layer(rma
  SOURCES access.cpp attachments.cpp batch.cpp creation.cpp cross_memory.cpp epochs.cpp inbox.cpp
          messenger.cpp network_access.cpp operation.cpp packet.cpp record.cpp sweep.cpp window.cpp
  USES skua_comm)
