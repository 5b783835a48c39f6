#include <algorithm>
#include <bit>
#include <cstdio>
#include <numeric>

#include "mpi/base/hash.hpp"
#include "tests/programs/mix/mix.hpp"

namespace mix {
namespace {

constexpr Word gap_word = 0xeeeeeeee;

void free_type(MPI_Datatype type) {
  if (type != MPI_UINT32_T) MPI_Type_free(&type);
}

// `copies` of the inner shape, and for each how many of its extents lie before it.
MPI_Datatype repeat(Random& random, const Shape& inner, int copies, Ints& places) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int kind = random.below(4);
  const int stride = kind == 0 ? 1 : 1 + random.below(2);
  places = random.permutation(copies);
  if (kind < 2) std::ranges::sort(places);
  for (int& place : places) place *= stride;
  if (kind == 0) MPI_Type_contiguous(copies, inner.type, &type);
  if (kind == 1) MPI_Type_vector(copies, 1, stride, inner.type, &type);
  if (kind == 2) MPI_Type_create_indexed_block(copies, 1, places.data(), inner.type, &type);
  if (kind == 3) {
    std::vector<MPI_Aint> bytes(places.begin(), places.end());
    for (MPI_Aint& place : bytes) place *= inner.extent * static_cast<MPI_Aint>(sizeof(Word));
    MPI_Type_create_struct(copies, Ints(copies, 1).data(), bytes.data(),
                           std::vector(copies, inner.type).data(), &type);
  }
  return type;
}

}  // namespace

std::uint64_t Random::next() { return skua::mix(++state_, 1); }

int Random::amount(int most) {
  return std::min(most, below(2 << below(std::bit_width(static_cast<unsigned>(most)) + 1)) / 2);
}

Ints Random::permutation(int size) {
  Ints order(size);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < size; ++i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

Word Source::operator[](std::size_t index) const {
  const std::uint64_t stream = (((step * 1009) + from) * 1009) + to;
  return ((stream * 0x9e3779b97f4a7c15) + (index * 0xc2b2ae3d27d4eb4f)) >> 32;
}

Shape Shape::random(Random& random, int words) {
  if (words == 1 && !random.one_in(4)) return {};
  int copies = 1 + random.below(words);
  while (words % copies != 0) ++copies;
  const Shape inner = Shape::random(random, words / copies);
  Ints places;
  MPI_Datatype repeated = repeat(random, inner, copies, places);
  Shape shape{.offsets = {}, .extent = ((std::ranges::max(places) + 1) * inner.extent) + random.below(2)};
  for (const int place : places) {
    for (const int offset : inner.offsets) shape.offsets.push_back((place * inner.extent) + offset);
  }
  MPI_Type_create_resized(repeated, 0, shape.extent * static_cast<MPI_Aint>(sizeof(Word)), &shape.type);
  MPI_Type_commit(&shape.type);
  free_type(repeated);
  free_type(inner.type);
  return shape;
}

Data::Data(Shape shape, int items)
    : shape_(std::move(shape)),
      actual_(margin + (static_cast<std::size_t>(items) * shape_.extent) + margin, gap_word),
      model_(actual_) {}

Data::~Data() { free_type(shape_.type); }

std::size_t Data::place_of(std::size_t word) const {
  const std::size_t per_item = shape_.offsets.size();
  return margin + (word / per_item * shape_.extent) + shape_.offsets[word % per_item];
}

void Data::expect(int first_item, int items, const Source& source) {
  const std::size_t per_item = shape_.offsets.size();
  for (std::size_t i = 0; i < items * per_item; ++i) expected((first_item * per_item) + i) = source[i];
}

void Data::fill(int first_item, int items, const Source& source) {
  expect(first_item, items, source);
  const std::ptrdiff_t first = at(first_item) - actual_.data();
  std::copy_n(&model_[first], items * shape_.extent, &actual_[first]);
}

Data& Step::shaped(int words_per_item, int items) {
  if (!own.one_in(3)) return buffers.emplace_back(Shape::random(own, words_per_item), items);
  Shape dense{.offsets = Ints(words_per_item), .extent = words_per_item};
  std::iota(dense.offsets.begin(), dense.offsets.end(), 0);
  MPI_Type_contiguous(words_per_item, MPI_UINT32_T, &dense.type);
  MPI_Type_commit(&dense.type);
  return buffers.emplace_back(dense, items);
}

void Step::require(bool condition, const char* what) const {
  if (condition) return;
  std::fprintf(stderr, "step %lu, %s, rank %d of %d: wrong %s\n", number, name, rank, size, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

void Step::finish() {
  const auto count = static_cast<int>(requests.size());
  if (own.one_in(2)) MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE);
  for (int index = 0; index != MPI_UNDEFINED;) MPI_Waitany(count, requests.data(), &index, MPI_STATUS_IGNORE);
  for (MPI_Request& request : requests) {
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  }
  for (const Data& data : buffers) require(data.is_as_expected(), "bytes");
}

}  // namespace mix
