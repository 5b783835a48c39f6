skua_add_layer(coll
  SOURCES call.cpp data_movement.cpp intercomm.cpp reduction.cpp reduction_order.cpp reductions.cpp
    algorithms/blocks.cpp algorithms/broadcast.cpp algorithms/reduce.cpp
    device/reduction.cpp
    node/board.cpp node/data_movement.cpp node/reduce.cpp node/turn.cpp
  USES skua_p2p)
