skua_add_layer(stream
  SOURCES enqueue.cpp progress.cpp staged_buffer.cpp stream.cpp
  USES skua_coll)
