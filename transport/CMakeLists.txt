skua_add_layer(transport
  SOURCES connection.cpp faults.cpp introductions.cpp processes.cpp
    network/balance.cpp network/choice.cpp network/circuit.cpp network/loans.cpp network/network_transport.cpp network/parcels.cpp
    network/parting.cpp network/remote_access.cpp network/tails.cpp
    shm/address_space.cpp shm/endpoint.cpp shm/exposure.cpp shm/handover.cpp shm/heap.cpp shm/huge_pages.cpp
    shm/joint_copy.cpp shm/mailbox.cpp shm/mirror.cpp shm/mirror_fork.cpp shm/neighbour.cpp shm/ownership.cpp shm/private_copy.cpp
    shm/segment.cpp shm/shm_transport.cpp shm/source_probe.cpp
  USES skua_base skua_pmix_client)

option(SKUA_UCX "Build transport_ucx if UCX is found" ON)
if(SKUA_UCX)
  pkg_check_modules(ucx QUIET IMPORTED_TARGET ucx>=1.12)
endif()
if(TARGET PkgConfig::ucx)
  skua_add_component(transport_ucx SOURCES ucx/link.cpp ucx/worker.cpp USES PkgConfig::ucx)
endif()
add_feature_info(transport_ucx "TARGET PkgConfig::ucx" "networks through UCX (needs UCX 1.12 or later)")

option(SKUA_OFI "Build transport_ofi if libfabric is found" ON)
if(SKUA_OFI)
  pkg_check_modules(libfabric QUIET IMPORTED_TARGET GLOBAL libfabric>=1.11)
endif()
if(TARGET PkgConfig::libfabric)
  skua_add_component(transport_ofi SOURCES ofi/inboxes.cpp ofi/link.cpp ofi/provider.cpp ofi/station.cpp ofi/worker.cpp
    USES PkgConfig::libfabric)
endif()
add_feature_info(transport_ofi "TARGET PkgConfig::libfabric" "networks through libfabric (needs 1.11 or later)")
