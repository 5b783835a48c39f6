#pragma once

// What the parts of the random mix share. Calls go unchecked, because MPI's default handler ends the job.

#include <mpi.h>

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace mix {

using Word = std::uint32_t;
using Ints = std::vector<int>;

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next();
  int below(int end) { return static_cast<int>(next() % end); }
  bool one_in(int chances) { return below(chances) == 0; }
  // Up to `most`, with every power of two about as likely as any other.
  int amount(int most);
  Ints permutation(int size);

 private:
  std::uint64_t state_;
};

// The model: what any rank can know of the words that one rank has for another.
struct Source {
  std::uint64_t step;
  int from;
  int to;

  Word operator[](std::size_t index) const;
};

// A random datatype of `words` words, and where the model says that they lie.
struct Shape {
  MPI_Datatype type = MPI_UINT32_T;
  Ints offsets{0};
  int extent = 1;

  static Shape random(Random& random, int words);
};

// Items of a shape, beside the model's copy of what they and the gaps between them should hold.
class Data {
 public:
  Data(Shape shape, int items);
  Data(const Data&) = delete;
  Data& operator=(const Data&) = delete;
  ~Data();

  Word* at(int item = 0) { return &actual_[margin + static_cast<std::size_t>(item) * shape_.extent]; }
  MPI_Datatype type() const { return shape_.type; }
  int item_bytes() const { return shape_.extent * static_cast<int>(sizeof(Word)); }

  void fill(int first_item, int items, const Source& source);
  void expect(int first_item, int items, const Source& source);
  // Words are counted without the gaps.
  Word& expected(std::size_t word) { return model_[place_of(word)]; }
  bool is_as_expected() const { return actual_ == model_; }

 private:
  static constexpr int margin = 16;

  std::size_t place_of(std::size_t word) const;

  Shape shape_;
  std::vector<Word> actual_;
  std::vector<Word> model_;
};

// One operation of all ranks of a communicator. It may still be under way while later steps run.
struct Step {
  std::uint64_t number;
  MPI_Comm comm;
  int rank;
  int size;
  // The first gives all ranks the same numbers, if they all draw them.
  Random shared;
  Random own;
  const char* name = "";
  std::vector<MPI_Request> requests;
  // These last until the step is finished.
  std::deque<Data> buffers;
  std::deque<Ints> arrays;
  std::vector<MPI_Datatype> types;

  Source source(int from, int to) const { return {number, from, to}; }
  Data& shaped(int words_per_item, int items);
  Data& plain(int words) { return buffers.emplace_back(Shape(), words); }
  MPI_Request* new_request() { return &requests.emplace_back(MPI_REQUEST_NULL); }
  void require(bool condition, const char* what) const;
  // Completes the requests, and compares every byte of the buffers with the model.
  void finish();
};

void exchange_messages(Step& step);
void probe_messages(Step& step);
void send_partitions(Step& step);
void move_collectively(Step& step);
void reduce_collectively(Step& step);
void access_window(Step& step);
void access_file(Step& step, const std::string& folder);

}  // namespace mix
