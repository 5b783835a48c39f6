skua_add_layer(p2p
  SOURCES engine.cpp exchange.cpp native_memory.cpp network.cpp p2p.cpp parting.cpp port.cpp probe.cpp protocol.cpp receiving.cpp
    cancelling.cpp early_messages.cpp flow_control.cpp held_sends.cpp inspection.cpp send_buffer.cpp sending.cpp
    transfers.cpp partitioned_receive.cpp partitioned_request.cpp partitioned_send.cpp
    faults.cpp device_batch.cpp device_mappings.cpp device_offers.cpp device_staging.cpp
  USES skua_core)
