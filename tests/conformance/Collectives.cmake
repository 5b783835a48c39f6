# Collectives across nodes, and by UCC.

if(TARGET transport_ucx)
  set(on_loopback UCX_TLS=tcp,self UCX_NET_DEVICES=lo)
  skua_add_conformance_program(traffic standard)
  skua_add_job(traffic.flat traffic RANKS 20 LABELS heavy ENVIRONMENT ${on_loopback} SKUA_TRANSPORT=ucx)
endif()

add_lifecycle_job(Surroundings.AsGiven 2 NAME unknown_coll ENVIRONMENT SKUA_COLL=tuned
  WRAPPER ${fails} nonzero "coll is 'tuned'.*builtin or ucc")
set(with_ucc SKUA_COLL=ucc UCX_TLS=sm,self)
if(NOT TARGET coll_ucc)
  add_lifecycle_job(Surroundings.AsGiven 2 NAME unusable_ucc ENVIRONMENT ${with_ucc}
    WRAPPER ${fails} nonzero "ucc, which is unusable: .*not installed")
  add_test(NAME conformance.offload COMMAND ${CMAKE_COMMAND} -E echo "Skipped: UCC was not found")
  set_tests_properties(conformance.offload PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()
skua_add_conformance_program(offload standard)
skua_add_job(offload offload RANKS 3 LABELS heavy ENVIRONMENT ${with_ucc})
skua_add_job(collective.ucc collective RANKS 3 LABELS heavy ENVIRONMENT ${with_ucc} SKUA_TEST_MEMORY=mixed)
skua_add_job(reduction.ucc reduction RANKS 2 LABELS heavy ENVIRONMENT ${with_ucc} SKUA_TEST_MEMORY=test
  ARGUMENTS --gtest_filter=-FloatingSums.*)
skua_add_job(overlap.ucc overlap RANKS 3 LABELS heavy ENVIRONMENT ${with_ucc} ARGUMENTS --thread-multiple)
add_lifecycle_job(Surroundings.AsGiven 2 NAME unusable_ucc LABELS heavy ENVIRONMENT ${with_ucc} UCC_CLS=none
  WRAPPER ${fails} nonzero "ucc, which is unusable")
add_lifecycle_job(Surroundings.AsGiven 2 NAME unreachable_by_ucc LABELS heavy ENVIRONMENT SKUA_COLL=ucc UCX_TLS=self
  WRAPPER ${fails} nonzero "could not reach the other ranks")
