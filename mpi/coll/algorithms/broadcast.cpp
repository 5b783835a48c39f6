#include "mpi/coll/algorithms/algorithms.hpp"
#include "mpi/coll/algorithms/binomial_tree.hpp"

namespace skua::coll::algorithms {
namespace {

// A vector with a share for each rank. The shares of a run of ranks take two messages if it wraps around.
struct Shares {
  Buffer vector;
  Bounds bounds;

  void send(Messages& messages, int first, int ranks, int destination) const {
    for (const Buffer& part : parts(first, ranks)) {
      if (part.count != 0) messages.send(part, destination);
    }
  }
  void receive(Messages& messages, int first, int ranks, int source) const {
    for (const Buffer& part : parts(first, ranks)) {
      if (part.count != 0) messages.receive(part, source);
    }
  }

  std::array<Buffer, 2> parts(int first, int ranks) const {
    const int wrapped = std::max(first + ranks - static_cast<int>(bounds.size() - 1), 0);
    return {share_of(vector, bounds, first, ranks - wrapped), share_of(vector, bounds, 0, wrapped)};
  }
};

}  // namespace

Task dissemination_barrier(const Call& call) {
  Messages messages(call);
  for (int distance = 1; distance < call.size; distance *= 2) {
    messages.send({}, call.ahead(distance));
    messages.receive_last({}, call.ahead(-distance));
    co_await messages.done();
  }
}

Task binomial_bcast(const Call& call, Buffer buffer, int root) {
  Messages messages(call);
  const BinomialTree tree(call, root);
  if (!tree.is_root()) {
    messages.receive_last(buffer, tree.parent());
    co_await messages.done();
  }
  for (int child = tree.farthest_child(); child > 0; child /= 2)
    messages.send(buffer, call.ahead(child), child == 1);
  co_await messages.done();
}

Task scatter_allgather_bcast(const Call& call, Buffer buffer, int root) {
  const BinomialTree tree(call, root);
  const Scratch staged = buffer.is_dense() ? Scratch() : Scratch(buffer.bytes());
  if (!buffer.is_dense() && tree.is_root()) pack(buffer, 0, staged.span());
  const std::vector<std::size_t> bounds = even_bounds(buffer.bytes(), cache_line, call.size);
  const Shares shares{buffer.is_dense() ? Buffer::of_bytes(buffer.data(), buffer.bytes(), buffer.device)
                                        : Buffer::of_bytes(staged.data(), staged.size()),
                      bounds};

  Messages messages(call);
  if (!tree.is_root()) shares.receive(messages, call.rank, tree.size(), tree.parent());
  co_await messages.done();
  for (int child = tree.farthest_child(); child > 0; child /= 2)
    shares.send(messages, call.ahead(child), tree.size_of_child(child), call.ahead(child));
  co_await messages.done();
  co_await dissemination_allgather(call, shares.vector, bounds, root);
  if (!buffer.is_dense() && !tree.is_root()) unpack(buffer, 0, staged.span());
}

// Bruck's allgather without its rotation: a rank has the shares from its own on, and doubles them each round.
Task dissemination_allgather(const Call& call, Buffer vector, Bounds bounds, int complete) {
  Messages messages(call);
  const Shares shares{vector, bounds};
  for (int held = 1; held < call.size; held *= 2) {
    const int ranks = std::min(held, call.size - held);
    if (call.rank != complete) shares.receive(messages, call.ahead(held), ranks, call.ahead(held));
    if (call.ahead(-held) != complete) shares.send(messages, call.rank, ranks, call.ahead(-held));
    co_await messages.done();
  }
}

}  // namespace skua::coll::algorithms
