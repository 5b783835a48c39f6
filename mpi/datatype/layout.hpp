#pragma once

#include <cstddef>

#include "mpi/base/object.hpp"
#include "mpi/base/units.hpp"
#include "mpi/datatype/short_vector.hpp"

namespace skua {

inline Displacement wrapping_sum(std::size_t left, std::size_t right) {
  return static_cast<Displacement>(left + right);
}
inline Displacement wrapping_difference(std::size_t left, std::size_t right) {
  return static_cast<Displacement>(left - right);
}

struct Sequence;

// Where bytes lie and in which order, with nothing left of their types or of how they were described:
// `rows` copies of a body, `stride` apart. The body is one run of bytes or a sequence. The first packed
// byte lies at `offset`, and a sequence's offsets count from there.
struct Layout {
  Displacement offset = 0;
  // Packed bytes in one row.
  std::size_t block = 0;
  std::size_t rows = 1;
  Displacement stride = 0;
  // Null if each row is one run.
  Ref<const Sequence> body;

  std::size_t size() const { return block * rows; }
  bool is_run() const { return rows == 1 && !body; }
  // Whether a copy that lay `step` further on would be more rows of the same loop.
  bool continues_at(Displacement step) const {
    Displacement period = 0;
    return !__builtin_mul_overflow(stride, rows, &period) && period == step;
  }

  Layout shifted(Displacement bytes) const;
  // `count` copies, `step` apart. Touching runs merge, and so do loops that continue one another.
  Layout repeated(std::size_t count, Displacement step) const;
  // One copy, with the stride set so that rows past its last are further copies, `step` apart.
  Layout tiled(Displacement step) const;
};

// Parts that follow one another in the packed form. None is empty.
struct Sequence {
  Sequence() { starts.push_back(0); }

  // Part i is the packed bytes [starts[i], starts[i + 1]).
  ShortVector<std::size_t, 5> starts;
  // If every part is a run, `offsets` says where they lie and `parts` is empty. Otherwise it is the reverse.
  ShortVector<Displacement, 4> offsets;
  ShortVector<Layout, 1> parts;
  // The length of every run, or 0 if they differ.
  std::size_t run_length = 0;

  bool is_flat() const { return parts.empty(); }
  std::size_t count() const { return starts.size() - 1; }
  Layout part(std::size_t i) const { return is_flat() ? Layout{offsets[i], length_of(i)} : parts[i]; }
  std::size_t length_of(std::size_t part) const { return starts[part + 1] - starts[part]; }
  // The part that holds a packed byte. The end of the last part gives the number of parts.
  std::size_t part_at(std::size_t position) const;

  // For Ref.
  void retain() const { add_references(1); }
  void release() const;

 private:
  int add_references(int change) const {
    return threads_enabled ? std::atomic_ref(references_) += change : references_ += change;
  }

  mutable int references_ = 0;
};

// Joins layouts end to end, finding the runs and the strides among them.
class LayoutBuilder {
 public:
  struct Run {
    Displacement offset;
    std::size_t length;
  };

  explicit LayoutBuilder(std::size_t expected_parts);

  void append(const Layout& part);
  // Appends run_at(i) for each i below `count`. Offsets wrap around, so their range can be checked
  // afterwards.
  template <class RunAt>
  void append_runs(std::size_t count, RunAt run_at);
  Layout finish() &&;
  // One row, whose body is the sequence of the parts however regular that is.
  Layout as_sequence() &&;

 private:
  void append_part(const Layout& part);

  Ref<Sequence> sequence_{new Sequence};
  // Where the first part lies, from which the sequence's offsets count.
  Displacement origin_ = 0;
  Displacement end_of_runs_ = 0;
};

template <class RunAt>
void LayoutBuilder::append_runs(std::size_t count, RunAt run_at) {
  Sequence& sequence = *sequence_;
  if (!sequence.is_flat()) {
    for (std::size_t i = 0; i < count; ++i) {
      if (const Run run = run_at(i); run.length != 0) append_part({run.offset, run.length});
    }
    return;
  }
  // Locals, because a store to either array could otherwise change any of them.
  std::size_t runs = sequence.count();
  Displacement* const offsets = sequence.offsets.resize(runs + count);
  std::size_t* const starts = sequence.starts.resize(runs + count + 1);
  std::size_t size = starts[runs];
  Displacement origin = origin_;
  Displacement end = end_of_runs_;
  for (std::size_t i = 0; i < count; ++i) {
    const Run run = run_at(i);
    if (run.length == 0) continue;
    if (runs == 0) [[unlikely]] {
      origin = run.offset;
      offsets[runs++] = 0;
    } else if (run.offset != end) {
      offsets[runs++] = wrapping_difference(run.offset, origin);
    }
    starts[runs] = size += run.length;
    end = wrapping_sum(run.offset, run.length);
  }
  sequence.offsets.resize(runs);
  sequence.starts.resize(runs + 1);
  origin_ = origin;
  end_of_runs_ = end;
}

}  // namespace skua
