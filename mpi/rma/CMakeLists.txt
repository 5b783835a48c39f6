skua_add_layer(rma
  SOURCES access.cpp attachments.cpp batch.cpp creation.cpp cross_memory.cpp epochs.cpp inbox.cpp locks.cpp
          messenger.cpp network_access.cpp operation.cpp packet.cpp record.cpp routing.cpp sweep.cpp window.cpp
  USES skua_comm)
