# Runs over networks, beyond those that every chapter has.

set(ofi_run RANKS 3 NEEDS transport_ofi ENVIRONMENT SKUA_TRANSPORT=ofi ${skua_on_loopback})
# ofi_rxm also carries verbs, and has the atomics that TCP's own endpoints lack.
set(through_rxm WRAPPER env FI_PROVIDER=tcp$<SEMICOLON>ofi_rxm)

skua_add_conformance_program(network standard)
skua_add_job(network.ucx network ${skua_run_ucx} SKUA_TEST_MEMORY=test)
skua_add_job(network.cluster network ${skua_run_cluster} --least-bytes 40000000 LABELS heavy network)
skua_add_job(network.ofi network ${ofi_run} SKUA_TEST_MEMORY=test
  ARGUMENTS --gtest_filter=-NetworkWindow.Atomics*)

foreach(network ucx ofi)
  skua_add_job(scale.flood.${network} scale ${skua_run_${network}} LABELS heavy network
    ARGUMENTS --gtest_filter=Flood.EagerMessagesToALateReceiver)
  skua_add_job(thread.lanes.${network} thread ${skua_run_${network}} SKUA_NETWORK_LANES=3 LABELS heavy network
    ARGUMENTS --thread-multiple)
endforeach()

if(TARGET transport_ofi)
  add_library(strict_provider MODULE harness/strict_provider.cpp)
  target_link_libraries(strict_provider PRIVATE skua_test_device PkgConfig::libfabric)
  foreach(chapter network p2p window)
    skua_add_job(${chapter}.strict_provider ${chapter} ${ofi_run} SKUA_TEST_MEMORY=test
      SKUA_TEST_STRICT_PROVIDER=1 LD_PRELOAD=$<TARGET_FILE:strict_provider> ${through_rxm} LABELS heavy network)
  endforeach()
endif()
