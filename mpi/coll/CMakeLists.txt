skua_add_layer(coll
  SOURCES call.cpp data_movement.cpp intercomm.cpp placement.cpp reduction.cpp reduction_order.cpp reductions.cpp
    skipping.cpp team.cpp
    algorithms/blocks.cpp algorithms/broadcast.cpp algorithms/pair.cpp algorithms/reduce.cpp algorithms/scan.cpp
    cluster/alltoall.cpp cluster/bundle.cpp cluster/data_movement.cpp cluster/reductions.cpp
    device/reduction.cpp
    node/board.cpp node/data_movement.cpp node/mapped_reduce.cpp node/reduce.cpp node/turn.cpp
    offload/descriptions.cpp offload/library.cpp offload/offer.cpp
  USES skua_p2p)

add_subdirectory(ucc)
