skua_add_layer(transport
  SOURCES connection.cpp introductions.cpp processes.cpp network/choice.cpp
    shm/endpoint.cpp shm/heap.cpp shm/huge_pages.cpp shm/joint_copy.cpp shm/mailbox.cpp shm/neighbour.cpp
    shm/segment.cpp shm/shm_transport.cpp
  USES skua_base skua_pmix_client)
