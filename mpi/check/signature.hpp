#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "mpi/check/report.hpp"
#include "mpi/datatype/buffer.hpp"

namespace skua::check {

// The sequence of basic types in a buffer, at a fixed size and in a form that another process can read.
class Signature {
 public:
  Signature() = default;
  explicit Signature(const Buffer& buffer);

  std::size_t bytes() const { return bytes_; }

  // These name the rule that is broken, unless none is or that one is skipped.
  // The two sides of a collective must be the same.
  std::optional<Topic> conflict_with(const Signature& other) const;
  // A message must be the start of some number of elements of its receive's type.
  std::optional<Topic> conflict_with(const Datatype& receive_type) const;
  // The usual reason why there is no such conflict.
  bool has_only_elements_of(const Datatype& type) const {
    const Datatype* uniform = type.uniform_type();
    return uniform != nullptr && stretches_ == 1 && stretch_types_[0] == uniform->index();
  }

  // Whether every byte is part of a value, which need not be so in a long double or with MPI_BYTE.
  bool has_no_padding() const { return !has_padding_; }

  // Such as "3 MPI_INT" or "2 of {1 MPI_INT, 4 MPI_DOUBLE}".
  std::string describe() const;

 private:
  static constexpr std::size_t most_stretches = 4;

  Signature(const Datatype& type, std::size_t bytes);
  bool outline(const Datatype& type, Count count);

  std::uint64_t bytes_ = 0;
  std::uint64_t hash_ = 0;
  // For describe(): how an element begins, and how many there are. Uniform data is one element.
  Count elements_ = 1;
  std::array<Count, most_stretches> stretch_counts_{};
  std::array<std::uint8_t, most_stretches> stretch_types_{};
  std::uint8_t stretches_ = 0;
  bool has_more_stretches_ = false;
  bool has_packed_ : 1 = false;
  bool has_untyped_ : 1 = false;
  bool has_padding_ : 1 = false;
  [[maybe_unused]] std::uint8_t unused_bits_ : 5 = 0;
  [[maybe_unused]] std::uint8_t unused_byte_ = 0;
};

}  // namespace skua::check
