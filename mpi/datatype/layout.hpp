#pragma once

#include <cstddef>
#include <memory>

#include "mpi/base/units.hpp"
#include "mpi/datatype/short_vector.hpp"

namespace skua {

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
  std::shared_ptr<const Sequence> body;

  std::size_t size() const { return block * rows; }
  bool is_run() const { return rows == 1 && body == nullptr; }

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
};

// Joins layouts end to end, finding the runs and the strides among them.
class LayoutBuilder {
 public:
  explicit LayoutBuilder(std::size_t expected_parts);

  void append(const Layout& part);
  // It must not be empty.
  void append_run(Displacement offset, std::size_t length) {
    if (!sequence_->is_flat()) return append_part({offset, length});
    if (sequence_->offsets.empty()) origin_ = offset;
    const std::size_t size = sequence_->starts.back() + length;
    if (sequence_->offsets.empty() || offset != end_of_runs_) {
      sequence_->offsets.push_back(offset - origin_);
      sequence_->starts.push_back(size);
    } else {
      sequence_->starts.back() = size;
    }
    end_of_runs_ = offset + static_cast<Displacement>(length);
  }
  Layout finish() &&;
  // One row, whose body is the sequence of the parts however regular that is.
  Layout as_sequence() &&;

 private:
  void append_part(const Layout& part);

  std::shared_ptr<Sequence> sequence_ = std::make_shared<Sequence>();
  // Where the first part lies, from which the sequence's offsets count.
  Displacement origin_ = 0;
  Displacement end_of_runs_ = 0;
};

}  // namespace skua
