// The size is that of the data. Each type spreads it over twice as much memory.

#include <mpi.h>

#include <algorithm>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.hpp"
#include "pair.hpp"

namespace bench {
namespace {

// How some doubles lie in memory: make() builds a type, of which `count` cover them.
struct Shape {
  int count;
  std::function<void(MPI_Datatype*)> make;
  std::function<bool(std::size_t index)> covers;
};

Shape every_other(int doubles) {
  return {1, [=](MPI_Datatype* type) { MPI_Type_vector(doubles, 1, 2, MPI_DOUBLE, type); },
          [](std::size_t index) { return index % 2 == 0; }};
}

// Blocks of 1 to 7 doubles, each followed by a gap as long as itself.
Shape irregular(int doubles) {
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every rank needs the same blocks
  std::vector<int> lengths;
  std::vector<int> starts;
  std::vector<bool> covered;
  for (int left = doubles; left > 0; left -= lengths.back()) {
    lengths.push_back(std::min(left, static_cast<int>(1 + random() % 7)));
    starts.push_back(static_cast<int>(covered.size()));
    for (const bool value : {true, false}) covered.insert(covered.end(), lengths.back(), value);
  }
  const int blocks = static_cast<int>(lengths.size());
  return {
      1,
      [=](MPI_Datatype* type) { MPI_Type_indexed(blocks, lengths.data(), starts.data(), MPI_DOUBLE, type); },
      [=](std::size_t index) { return covered[index]; }};
}

// Three fields of each structure of 64 bytes.
Shape records(int doubles) {
  const auto make = [](MPI_Datatype* type) {
    const int lengths[] = {2, 2, 8};
    const MPI_Aint places[] = {0, 24, 40};
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_INT, MPI_CHAR};
    MPI_Datatype fields = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(3, lengths, places, types, &fields);
    MPI_Type_create_resized(fields, 0, 64, type);
    MPI_Type_free(&fields);
  };
  return {doubles / 4, make, [](std::size_t index) { return (0b101011U >> index % 8 & 1U) != 0; }};
}

// The halo of a grid: the first four doubles of each row of eight.
Shape face(int doubles) {
  const int rows = doubles / 4;
  const auto make = [=](MPI_Datatype* type) {
    const int whole[] = {std::max(rows, 1), 8};
    const int part[] = {whole[0], 4};
    const int corner[] = {0, 0};
    MPI_Type_create_subarray(2, whole, part, corner, MPI_ORDER_C, MPI_DOUBLE, type);
  };
  return {std::min(rows, 1), make, [](std::size_t index) { return index % 8 < 4; }};
}

struct Committed {
  explicit Committed(const Shape& shape) {
    shape.make(&type);
    MPI_Type_commit(&type);
  }
  Committed(const Committed&) = delete;
  Committed& operator=(const Committed&) = delete;
  ~Committed() { MPI_Type_free(&type); }

  MPI_Datatype type = MPI_DATATYPE_NULL;
};

Values with_gaps(const Shape& shape, const Values& dense) {
  return [&shape, dense](std::size_t index) { return shape.covers(index) ? dense(index) : 0; };
}

template <Shape (*shape_of)(int)>
double ping_pong(Trial& trial) {
  const Pair pair(trial);
  const Shape shape = shape_of(trial.doubles());
  return time_ping_pong(trial, trial.source(pair.sent(), 2),
                        trial.target(with_gaps(shape, pair.received()), 2), shape.count,
                        Committed(shape).type);
}

// The shape has the data of `messages` of the trial's size.
double time_packing(Trial& trial, const Shape& shape, int messages, int operations) {
  const Committed committed(shape);
  const Values values = values_of(trial.rank());
  Buffer& out = trial.source(values, 2L * messages);
  Buffer& in = trial.target(with_gaps(shape, values), 2L * messages);
  void* const packed = trial.source(values, messages).data();
  const int bytes = trial.bytes() * messages;
  return trial.time(operations, [&] {
    int written = 0;
    int read = 0;
    MPI_Pack(trial.outgoing(out), shape.count, committed.type, packed, bytes, &written, MPI_COMM_WORLD);
    MPI_Unpack(packed, bytes, &read, in.data(), shape.count, committed.type, MPI_COMM_WORLD);
  });
}

template <Shape (*shape_of)(int)>
double pack(Trial& trial) {
  return time_packing(trial, shape_of(trial.doubles()), 1, 1);
}

double time_creation(Trial& trial, Shape (*shape_of)(int), int doubles, int operations) {
  const Shape shape = shape_of(doubles);
  int size = 0;
  MPI_Type_size(Committed(shape).type, &size);
  if (size * shape.count != doubles * static_cast<int>(sizeof(double))) {
    throw std::runtime_error("the type has the wrong size, " + std::to_string(size));
  }
  return trial.time(operations, [&] { const Committed committed(shape); });
}

template <Shape (*shape_of)(int)>
double create(Trial& trial) {
  return time_creation(trial, shape_of, 128, 1);
}

// An irregular block has four doubles on average.
constexpr int doubles_in_1000_blocks = 4000;

double create_many_blocks(Trial& trial) {
  return time_creation(trial, irregular, doubles_in_1000_blocks * trial.factor(), trial.factor());
}

double pack_many_blocks(Trial& trial) {
  const int doubles = doubles_in_1000_blocks * trial.factor();
  return time_packing(trial, irregular(doubles), doubles, trial.factor());
}

constexpr Case cases[] = {
    {"strided", ping_pong<every_other>, Sized::doubles, "ping-pong of every other double, one way"},
    {"indexed", ping_pong<irregular>, Sized::doubles, "the same of blocks of 1 to 7 doubles"},
    {"struct", ping_pong<records>, Sized::records, "of doubles, ints and chars in each of many structures"},
    {"subarray", ping_pong<face>, Sized::records, "of four doubles from each row of a grid"},
    {"pack-strided", pack<every_other>, Sized::doubles, "MPI_Pack and MPI_Unpack"},
    {"pack-indexed", pack<irregular>, Sized::doubles, "likewise"},
    {"pack-struct", pack<records>, Sized::records, "likewise"},
    {"pack-subarray", pack<face>, Sized::records, "likewise"},
    {"create-strided", create<every_other>, Sized::no, "create, commit and free a type for 1 KiB"},
    {"create-indexed", create<irregular>, Sized::no, "likewise"},
    {"create-struct", create<records>, Sized::no, "likewise"},
    {"create-subarray", create<face>, Sized::no, "likewise"},
    {"create-blocks", create_many_blocks, Sized::factor, "create-indexed with 1,000 blocks, per 1,000"},
    {"pack-blocks", pack_many_blocks, Sized::factor, "pack-indexed with 1,000 blocks, per 1,000"},
};

}  // namespace

const Cases datatype_cases = cases;

}  // namespace bench
