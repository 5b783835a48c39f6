#include "tests/conformance/harness/trial.hpp"

#include <algorithm>

namespace skua::test {
namespace {

constexpr int word_size = sizeof(std::uint32_t);

// The same number below `limit` on every rank that gives the same seed and topic.
int draw(int seed, int topic, int limit) { return random_words(1, seed * 4099 + topic)[0] % limit; }

enum Topic { in_place_topic, root_topic, operation_topic, layout_topic, count_topic = 1000 };

// Composes maps x -> a x + b, with a and b in the halves of a word: associative but not commutative.
std::uint32_t compose(std::uint32_t left, std::uint32_t right) {
  const std::uint32_t factor = left >> 16 | 1;
  return (factor * (right >> 16 | 1)) << 16 | ((factor * right + left) & 0xffff);
}

std::uint32_t add_words(std::uint32_t left, std::uint32_t right) { return left + right; }

template <std::uint32_t (*combine)(std::uint32_t, std::uint32_t), class Count>
void user_function(void* in, void* inout, Count* count, MPI_Datatype* type) {
  MPI_Aint lower_bound = 0;
  const MPI_Aint extent = ask(MPI_Type_get_extent, *type, &lower_bound);
  for (Count i = 0; i < *count; ++i) {
    const MPI_Aint word = (lower_bound + i * extent) / word_size;
    std::uint32_t& right = static_cast<std::uint32_t*>(inout)[word];
    right = combine(static_cast<std::uint32_t*>(in)[word], right);
  }
}

template <std::uint32_t (*combine)(std::uint32_t, std::uint32_t)>
Op user_op(bool commutes, bool large_count) {
  return Op(large_count ? ask(MPI_Op_create_c, &user_function<combine, MPI_Count>, commutes)
                        : ask(MPI_Op_create, &user_function<combine, int>, commutes));
}

WordOperation::Kind draw_operation(int seed) {
  return static_cast<WordOperation::Kind>(draw(seed, operation_topic, WordOperation::kinds));
}

// A reduction has one datatype for all buffers; otherwise each buffer of each rank has its own.
WordLayout::Kind draw_layout(int seed, Traits traits, int buffer) {
  const bool dense =
      traits.reduces ? draw_operation(seed) == WordOperation::predefined : draw(seed, layout_topic, 2) == 0;
  const int topic = layout_topic + 1 + (traits.reduces ? 0 : 2 * world_rank() + buffer);
  return dense ? WordLayout::dense : static_cast<WordLayout::Kind>(draw(seed, topic, WordLayout::kinds));
}

}  // namespace

WordLayout::WordLayout(Kind kind)
    : extent_(kind == spaced      ? 3 * word_size
              : kind == backwards ? -word_size
                                  : word_size),
      lower_bound_(kind == shifted ? 6 * word_size : 0) {
  if (kind == dense) return;
  const MPI_Aint place = lower_bound_;
  const Type word(ask(MPI_Type_create_hindexed_block, 1, 1, &place, MPI_UINT32_T));
  type_ = committed(ask(MPI_Type_create_resized, word, place, extent_));
}

WordBuffer::WordBuffer(int count, const WordLayout& layout)
    : Memory(count * word_size, layout.extent() == word_size ? Spread{} : Spread{word_size, layout.extent()}),
      layout_(layout) {}

WordOperation::WordOperation(Kind kind, bool large_count) : kind_(kind) {
  if (kind == commutative) op_ = user_op<add_words>(true, large_count);
  if (kind == ordered) op_ = user_op<compose>(false, large_count);
}

Words WordOperation::expected(const Ints& ranks, int count) const {
  Words result = words_from(ranks.front(), 0, count);
  for (std::size_t i = 1; i < ranks.size(); ++i) {
    const Words next = words_from(ranks[i], 0, count);
    // Plain pointers, since iterators are slow in unoptimised code.
    std::transform(result.data(), result.data() + count, next.data(), result.data(),
                   kind_ == ordered ? compose : add_words);
  }
  return result;
}

Words words_from(int from, int to, int count) {
  return random_words(count, (count * 67 + from) % 65521 * 67 + to);
}

Blocks Blocks::even(int peers, int count) {
  Blocks blocks{Ints(peers, count), Ints(peers), peers * count};
  for (int peer = 0; peer < peers; ++peer) blocks.places[peer] = peer * count;
  return blocks;
}

Blocks Blocks::scattered(const Ints& counts) {
  Blocks blocks{counts, Ints(counts.size())};
  for (int peer = counts.size() - 1; peer >= 0; --peer) {
    blocks.places[peer] = blocks.length + peer % 3;
    blocks.length = blocks.places[peer] + counts[peer];
  }
  return blocks;
}

Words Blocks::filled(const std::function<Words(int, int)>& contents) const {
  Words words(length, blank_word);
  for (const int peer : first_integers(counts.size())) {
    std::ranges::copy(contents(peer, counts[peer]), words.begin() + places[peer]);
  }
  return words;
}

Trial::Trial(MPI_Comm communicator, int words, Form call_form, Traits traits, int seed)
    : comm(communicator),
      form(call_form),
      inter(ask(MPI_Comm_test_inter, comm) != 0),
      self(world_rank()),
      members(world_ranks(Group(ask(MPI_Comm_group, comm)))),
      peers(peer_world_ranks(comm)),
      rank(ask(MPI_Comm_rank, comm)),
      peer_count(peers.size()),
      count(words),
      in_place(!inter && draw(seed, in_place_topic, 2) == 0),
      operation(draw_operation(seed), form.large_count),
      seed_(seed),
      send_layout_(draw_layout(seed, traits, 0)),
      receive_layout_(draw_layout(seed, traits, 1)) {
  // An intercommunicator here spans the world, so any world rank can be its root.
  world_root = inter ? draw(seed, root_topic, world_size()) : peers[draw(seed, root_topic, peer_count)];
  const auto root_among_peers = std::ranges::find(peers, world_root);
  is_root = world_root == self;
  is_leaf = root_among_peers != peers.end();
  root = is_root ? MPI_ROOT : MPI_PROC_NULL;
  if (is_leaf) root = root_among_peers - peers.begin();
}

int Trial::count_between(int from, int to) const {
  const int choices[] = {0, count / 3, count, count + 1};
  return choices[draw(seed_, count_topic + from * world_size() + to, count == 0 ? 1 : 4)];
}

WordBuffer& Trial::add(int length, const WordLayout& layout, const Words& contents) {
  WordBuffer& buffer = buffers_.emplace_back(length, layout);
  if (!contents.empty()) buffer.write(contents);
  return buffer;
}

std::string Trial::description() const {
  return text("seed ", seed_, ": ", describe(form), in_place ? " in place" : "", ", count ", count, ", ",
              peer_count, inter ? " remote" : "", " peers, world root ", world_root, ", operation ",
              draw_operation(seed_), ", extents ", send_layout_.extent(), " and ", receive_layout_.extent());
}

void for_each_trial(Traits traits, const std::function<void(Trial&)>& check) {
  // The name of the test seeds its draws, so that the collectives do not all miss the same combinations.
  int seed = 0;
  for (const char letter : std::string(testing::UnitTest::GetInstance()->current_test_info()->name())) {
    seed = (seed * 31 + letter) % 100'003;
  }
  const auto run = [&](MPI_Comm comm, int count, Form form) {
    Trial trial(comm, count, form, traits, ++seed);
    SCOPED_TRACE(trial.description());
    check(trial);
  };
  const auto run_all_forms = [&](MPI_Comm comm, const Ints& counts) {
    for (const int count : counts) {
      for (const Form form : all_forms) run(comm, count, form);
    }
  };

  run_all_forms(MPI_COMM_WORLD, {0, 1, 2, 10, 11, 12, 13, 100, KiB, 8 * KiB});
  const int blocks = traits.block_per_peer ? world_size() : 1;
  for (const int count :
       {16 * KiB - 1, 16 * KiB, 16 * KiB + 1, MiB / 4 / blocks + 1, 3 * MiB / 4 / blocks + 7}) {
    run(MPI_COMM_WORLD, count, all_forms[seed % std::size(all_forms)]);
  }
  run_all_forms(MPI_COMM_SELF, {5});
  run_all_forms(reversed_world(), {3, 2500});
  // On several nodes, the ranks of each are then out of order.
  run_all_forms(Comm(ask(MPI_Comm_split, MPI_COMM_WORLD, 0, world_rank() % 2)), {5});
  run_all_forms(Comm(ask(MPI_Comm_split, MPI_COMM_WORLD, world_rank() % 2, 0)), {7});
  if (traits.intercommunicators && world_size() > 1) {
    run_all_forms(uneven_intercommunicator(), {0, 1, 300, 17 * KiB});
  }
}

}  // namespace skua::test
