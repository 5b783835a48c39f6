#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::algorithms {

Task dissemination_barrier(const Call& call) {
  p2p::Transfers transfers = call.transfers();
  for (int distance = 1; distance < call.size; distance *= 2) {
    transfers.send({}, (call.rank + distance) % call.size);
    transfers.receive({}, (call.rank - distance + call.size) % call.size);
    co_await transfers.done();
  }
}

Task binomial_bcast(const Call& call, Buffer buffer, int root) {
  p2p::Transfers transfers = call.transfers();
  const int place = (call.rank - root + call.size) % call.size;
  int subtree = 1;
  while (subtree < call.size && (place & subtree) == 0) subtree *= 2;
  if (place != 0) {
    transfers.receive(buffer, (place - subtree + root) % call.size);
    co_await transfers.done();
  }
  for (int child = subtree / 2; child > 0; child /= 2) {
    if (place + child < call.size) transfers.send(buffer, (call.rank + child) % call.size, child == 1);
  }
  co_await transfers.done();
}

}  // namespace skua::coll::algorithms
