// The steps that use point-to-point and collective calls.

#include <algorithm>

#include "tests/programs/mix/mix.hpp"

namespace mix {
namespace {

constexpr int most_words = 1 << 17;

// Steps that overlap have different tags.
int tag_of(const Step& step) { return static_cast<int>(step.number % 30000); }

int words_per_item(Step& step) { return 1 + step.shared.amount(24); }

// Calls a collective in the form that the step draws, with the arguments of the blocking one.
#define IN_ANY_FORM(blocking, nonblocking, ...) \
  call_in_any_form(step, #blocking, MPI_##blocking, MPI_##nonblocking, MPI_##blocking##_init, __VA_ARGS__)

void call_in_any_form(Step& step, const char* name, auto blocking, auto nonblocking, auto persistent,
                      auto... arguments) {
  step.name = name;
  const int form = step.shared.below(3);
  if (form == 0) blocking(arguments...);
  if (form == 1) nonblocking(arguments..., step.new_request());
  if (form == 2) {
    persistent(arguments..., MPI_INFO_NULL, step.new_request());
    MPI_Start(&step.requests.back());
  }
}

// A buffer with a block for each rank. Uneven blocks lie in any order.
struct Blocks {
  Blocks(Step& step, int words, const Ints& sizes, bool are_uneven)
      : counts(step.arrays.emplace_back(sizes)), places(step.arrays.emplace_back(sizes.size())) {
    Ints order = step.own.permutation(step.size);
    if (!are_uneven) std::ranges::sort(order);
    int items = 0;
    for (const int rank : order) {
      places[rank] = items;
      items += counts[rank] + (are_uneven ? step.own.below(2) : 0);
    }
    data = &step.shaped(words, items);
  }

  void fill(int rank, const Source& source) const { data->fill(places[rank], counts[rank], source); }
  void expect(int rank, const Source& source) const { data->expect(places[rank], counts[rank], source); }

  const int* byte_places(Step& step) const {
    Ints& bytes = step.arrays.emplace_back(places);
    for (int& place : bytes) place *= data->item_bytes();
    return bytes.data();
  }

  Ints& counts;
  Ints& places;
  Data* data;
};

Ints block_sizes(Step& step, int words, bool are_uneven) {
  const int most = step.shared.amount(most_words / words / step.size);
  Ints sizes(step.size, most);
  if (are_uneven)
    std::ranges::generate(sizes, [&] { return step.shared.one_in(4) ? 0 : step.shared.below(most + 1); });
  return sizes;
}

void broadcast(Step& step, int words, int root) {
  const int items = step.shared.amount(most_words / words);
  Data& data = step.shaped(words, items);
  data.expect(0, items, step.source(root, 0));
  if (step.rank == root) data.fill(0, items, step.source(root, 0));
  IN_ANY_FORM(Bcast, Ibcast, data.at(), items, data.type(), root, step.comm);
}

void gather(Step& step, int words, int root, bool are_uneven) {
  const bool to_all = step.shared.one_in(2);
  const bool receives = to_all || step.rank == root;
  const bool in_place = step.shared.one_in(3) && receives;
  const Blocks all(step, words, block_sizes(step, words, are_uneven), are_uneven);
  const int items = all.counts[step.rank];
  Data& own = step.shaped(words, items);
  own.fill(0, items, step.source(step.rank, 0));
  if (in_place) all.fill(step.rank, step.source(step.rank, 0));
  for (int rank = 0; rank < step.size && receives; ++rank) all.expect(rank, step.source(rank, 0));

  const void* from = in_place ? MPI_IN_PLACE : own.at();
  Data& to = *all.data;
  if (to_all && are_uneven) {
    IN_ANY_FORM(Allgatherv, Iallgatherv, from, items, own.type(), to.at(), all.counts.data(),
                all.places.data(), to.type(), step.comm);
  } else if (to_all) {
    IN_ANY_FORM(Allgather, Iallgather, from, items, own.type(), to.at(), items, to.type(), step.comm);
  } else if (are_uneven) {
    IN_ANY_FORM(Gatherv, Igatherv, from, items, own.type(), to.at(), all.counts.data(), all.places.data(),
                to.type(), root, step.comm);
  } else {
    IN_ANY_FORM(Gather, Igather, from, items, own.type(), to.at(), items, to.type(), root, step.comm);
  }
}

void scatter(Step& step, int words, int root, bool are_uneven) {
  const Blocks all(step, words, block_sizes(step, words, are_uneven), are_uneven);
  const int items = all.counts[step.rank];
  Data& own = step.shaped(words, items);
  own.expect(0, items, step.source(root, step.rank));
  for (int rank = 0; rank < step.size && step.rank == root; ++rank) all.fill(rank, step.source(root, rank));
  Data& from = *all.data;
  if (are_uneven) {
    IN_ANY_FORM(Scatterv, Iscatterv, from.at(), all.counts.data(), all.places.data(), from.type(), own.at(),
                items, own.type(), root, step.comm);
  } else {
    IN_ANY_FORM(Scatter, Iscatter, from.at(), items, from.type(), own.at(), items, own.type(), root,
                step.comm);
  }
}

void all_to_all(Step& step, int words, bool are_uneven) {
  // Each pair has one size for both directions, as the form in place demands.
  Ints sizes = block_sizes(step, words, are_uneven);
  std::ranges::rotate(sizes, sizes.begin() + step.rank);
  const bool in_place = step.shared.one_in(3);
  const Blocks out(step, words, sizes, are_uneven);
  const Blocks in(step, words, sizes, are_uneven);
  for (int rank = 0; rank < step.size; ++rank) {
    (in_place ? in : out).fill(rank, step.source(step.rank, rank));
    in.expect(rank, step.source(rank, step.rank));
  }
  const void* from = in_place ? MPI_IN_PLACE : out.data->at();
  if (!are_uneven) {
    IN_ANY_FORM(Alltoall, Ialltoall, from, sizes[0], out.data->type(), in.data->at(), sizes[0],
                in.data->type(), step.comm);
  } else if (step.shared.one_in(2)) {
    IN_ANY_FORM(Alltoallv, Ialltoallv, from, out.counts.data(), out.places.data(), out.data->type(),
                in.data->at(), in.counts.data(), in.places.data(), in.data->type(), step.comm);
  } else {
    step.types.assign(step.size, out.data->type());
    step.types.insert(step.types.end(), step.size, in.data->type());
    IN_ANY_FORM(Alltoallw, Ialltoallw, from, out.counts.data(), out.byte_places(step), step.types.data(),
                in.data->at(), in.counts.data(), in.byte_places(step), &step.types[step.size], step.comm);
  }
}

// The halves of a word are a and b of the map ax + b. Composing such maps does not commute.
Word compose(Word first, Word second) {
  return ((first >> 16) * (second >> 16) << 16) | ((((second >> 16) * first) + second) & 0xffff);
}

void compose_all(void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
  auto* second = static_cast<Word*>(in_out);
  std::transform(static_cast<Word*>(in), static_cast<Word*>(in) + *count, second, second, compose);
}

struct Operation {
  MPI_Op op;
  Word (*model)(Word, Word);
};

Operation random_operation(Random& random) {
  const int kind = random.below(4);
  if (kind == 0) return {MPI_SUM, [](Word a, Word b) { return a + b; }};
  if (kind == 1) return {MPI_MAX, [](Word a, Word b) { return std::max(a, b); }};
  if (kind == 2) return {MPI_BXOR, [](Word a, Word b) { return a ^ b; }};
  Operation own{MPI_OP_NULL, compose};
  MPI_Op_create(compose_all, 0, &own.op);
  return own;
}

}  // namespace

void exchange_messages(Step& step) {
  step.name = "messages";
  const int words = words_per_item(step);
  const int tag = tag_of(step);
  const int messages = 1 + step.shared.amount(6 * step.size);
  // Messages of one pair share the tag, so only their order tells them apart.
  for (int message = 0; message < messages; ++message) {
    const int from = step.shared.below(step.size);
    const int to = step.shared.below(step.size);
    const int items = step.shared.amount(most_words / words);
    if (step.rank == to) {
      const int room = items + step.own.below(3);
      Data& data = step.shaped(words, room);
      data.expect(0, items, step.source(from, message));
      const bool persists = step.own.one_in(4);
      (persists ? MPI_Recv_init : MPI_Irecv)(data.at(), room, data.type(), from, tag, step.comm,
                                             step.new_request());
      if (persists) MPI_Start(&step.requests.back());
    }
    if (step.rank == from) {
      Data& data = step.shaped(words, items);
      data.fill(0, items, step.source(from, message));
      const int mode = step.own.below(5);
      if (mode < 2) (mode == 0 ? MPI_Send : MPI_Ssend)(data.at(), items, data.type(), to, tag, step.comm);
      if (mode == 2) MPI_Isend(data.at(), items, data.type(), to, tag, step.comm, step.new_request());
      if (mode == 3) MPI_Issend(data.at(), items, data.type(), to, tag, step.comm, step.new_request());
      if (mode == 4) {
        MPI_Send_init(data.at(), items, data.type(), to, tag, step.comm, step.new_request());
        MPI_Start(&step.requests.back());
      }
    }
  }
}

void probe_messages(Step& step) {
  step.name = "probes";
  const int words = words_per_item(step);
  const int root = step.shared.below(step.size);
  const Ints sizes = block_sizes(step, words, true);
  Data& own = step.shaped(words, sizes[step.rank]);
  own.fill(0, sizes[step.rank], step.source(step.rank, root));
  MPI_Isend(own.at(), sizes[step.rank], own.type(), root, tag_of(step), step.comm, step.new_request());
  for (int left = step.size; left > 0 && step.rank == root; --left) {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Mprobe(MPI_ANY_SOURCE, tag_of(step), step.comm, &message, &status);
    const int items = sizes[status.MPI_SOURCE];
    int found = 0;
    MPI_Get_count(&status, MPI_UINT32_T, &found);
    step.require(found == items * words, "count");
    Data& data = step.shaped(words, items);
    data.expect(0, items, step.source(status.MPI_SOURCE, root));
    MPI_Imrecv(data.at(), items, data.type(), &message, step.new_request());
  }
}

void send_partitions(Step& step) {
  step.name = "partitions";
  const int words = words_per_item(step);
  const int parts = 1 + step.shared.below(6);
  const int items = step.shared.amount(most_words / words / parts);
  const int next = (step.rank + 1) % step.size;
  const int previous = (step.rank + step.size - 1) % step.size;
  Data& out = step.shaped(words, parts * items);
  Data& in = step.shaped(words, parts * items);
  out.fill(0, parts * items, step.source(step.rank, next));
  in.expect(0, parts * items, step.source(previous, step.rank));
  MPI_Precv_init(in.at(), parts, items, in.type(), previous, tag_of(step), step.comm, MPI_INFO_NULL,
                 step.new_request());
  MPI_Psend_init(out.at(), parts, items, out.type(), next, tag_of(step), step.comm, MPI_INFO_NULL,
                 step.new_request());
  MPI_Startall(2, step.requests.data());
  for (const int part : step.own.permutation(parts)) MPI_Pready(part, step.requests.back());
}

void move_collectively(Step& step) {
  const int words = words_per_item(step);
  const int root = step.shared.below(step.size);
  const bool are_uneven = step.shared.one_in(2);
  const int kind = step.shared.below(8);
  if (kind == 0) IN_ANY_FORM(Barrier, Ibarrier, step.comm);
  if (kind == 1) broadcast(step, words, root);
  if (kind == 2) scatter(step, words, root, are_uneven);
  if (kind == 3 || kind == 4) gather(step, words, root, are_uneven);
  if (kind >= 5) all_to_all(step, words, are_uneven);
}

void reduce_collectively(Step& step) {
  enum Kind { reduce, allreduce, scan, exscan, scatter_blocks, scatter_unevenly, kinds };
  const int kind = step.shared.below(kinds);
  const int root = step.shared.below(step.size);
  auto [op, model] = random_operation(step.shared);
  const Ints& sizes = step.arrays.emplace_back(block_sizes(step, 1, kind != scatter_blocks));
  int total = 0;
  int before = 0;
  for (int rank = 0; rank < step.size; total += sizes[rank++]) before += rank < step.rank ? sizes[rank] : 0;

  // This rank's result combines so many words, from `first` on, of the lowest `ranks` ranks.
  const bool scatters = kind >= scatter_blocks;
  const int first = scatters ? before : 0;
  const int ranks = kind == scan ? step.rank + 1 : kind == exscan ? step.rank : step.size;
  const bool has_result = ranks > 0 && (kind != reduce || step.rank == root);
  const int words = scatters ? sizes[step.rank] : total;
  const bool in_place = step.shared.one_in(3) && kind < exscan && has_result;
  Data& operands = step.plain(total);
  Data& result = in_place ? operands : step.plain(words);
  operands.fill(0, total, step.source(step.rank, 0));
  for (int i = 0; i < words && has_result; ++i) {
    Word& word = result.expected(i) = step.source(0, 0)[first + i];
    for (int rank = 1; rank < ranks; ++rank) word = model(word, step.source(rank, 0)[first + i]);
  }

  const void* from = in_place ? MPI_IN_PLACE : operands.at();
  Word* to = result.at();
  MPI_Datatype type = MPI_UINT32_T;
  if (kind == reduce) IN_ANY_FORM(Reduce, Ireduce, from, to, total, type, op, root, step.comm);
  if (kind == allreduce) IN_ANY_FORM(Allreduce, Iallreduce, from, to, total, type, op, step.comm);
  if (kind == scan) IN_ANY_FORM(Scan, Iscan, from, to, total, type, op, step.comm);
  if (kind == exscan) IN_ANY_FORM(Exscan, Iexscan, from, to, total, type, op, step.comm);
  if (kind == scatter_blocks)
    IN_ANY_FORM(Reduce_scatter_block, Ireduce_scatter_block, from, to, words, type, op, step.comm);
  if (kind == scatter_unevenly)
    IN_ANY_FORM(Reduce_scatter, Ireduce_scatter, from, to, sizes.data(), type, op, step.comm);
  if (model == compose) MPI_Op_free(&op);
}

}  // namespace mix
