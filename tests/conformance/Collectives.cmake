# Collectives across nodes, and by UCC.

if(TARGET transport_ucx)
  set(on_loopback UCX_TLS=tcp,self UCX_NET_DEVICES=lo)
  skua_add_conformance_program(traffic standard)
  skua_add_job(traffic.flat traffic RANKS 20 LABELS heavy ENVIRONMENT ${on_loopback} SKUA_TRANSPORT=ucx)
  set(on --launcher-exec ${PROJECT_SOURCE_DIR}/tests/cluster/local-shell --bind-to none --host)
  skua_add_job(traffic.nodes traffic RANKS 18 LABELS heavy ENVIRONMENT ${on_loopback} OPTIONS ${on} a:4,b:5,c:4,d:5)

  # With no ranks counting as few, a small job takes the algorithms of a large one.
  set(as_many ${on_loopback} SKUA_COLL_DIRECT_RANKS=0)
  foreach(chapter collective reduction)
    skua_add_job(${chapter}.many_nodes ${chapter} RANKS 6 LABELS heavy ENVIRONMENT ${as_many} OPTIONS ${on} a:2,b,c,d,e)
    skua_add_job(${chapter}.round_robin ${chapter} RANKS 7 ENVIRONMENT ${as_many} SKUA_TEST_MEMORY=mixed
      OPTIONS ${on} a:2,b:3,c:2 --map-by node)
  endforeach()
  skua_add_job(overlap.round_robin overlap RANKS 5 ENVIRONMENT ${as_many} OPTIONS ${on} a:3,b:2 --map-by node)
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
