#pragma once

#include <optional>
#include <string_view>

#include "mpi/bindings/kinds/argument.hpp"
#include "mpi/core/constants.hpp"

// The kinds of parameter that are numbers, pointers or text.
namespace skua::bindings {

// Copies as much text as fits with its terminator, and returns the length copied.
int copy_text(std::string_view text, std::span<char> buffer);
// For the calls that take the buffer's size and give back the size that the whole text needs.
int copy_text(std::string_view text, Argument<char*> buffer, int size);

// Between the ABI's error codes and the core's. A number that is no code becomes none of the core's.
int core_error_code(int code);
int abi_error_code(int code);
// Throws if one of the program's callbacks returned an error.
void check_callback(int code, const char* callback);

namespace kind {

struct Integer {
  static int read(Argument<int> number) { return number.value; }
  static int write(int number) { return number; }
};

struct Logical {
  static bool read(Argument<int> flag) { return flag.value != 0; }
  static int write(bool flag) { return flag ? 1 : 0; }
};

// Of any width.
struct Number {
  template <class C>
  static Count read(Argument<C> number) {
    return number.value;
  }
  static Count write(std::optional<Count> number) { return number.value_or(MPI_UNDEFINED); }
};

template <ErrorClass error_class>
struct NonNegative : Number {
  template <class C>
  static C read(Argument<C> number) {
    if (number.value < 0) fail(error_class, number.name, " is ", number.value, ", but must not be negative");
    return number.value;
  }
};
using ElementCount = NonNegative<ErrorClass::count>;
using Length = NonNegative<ErrorClass::arg>;

struct OptionalInteger {
  static std::optional<int> read(Argument<int> number) {
    return number.value == MPI_UNDEFINED ? std::nullopt : std::optional(number.value);
  }
};

struct ErrorCode {
  static int read(Argument<int> code) { return core_error_code(code.value); }
  static int write(int code) { return abi_error_code(code); }
};

// A rank that the core checks. Any special value is translated.
struct Rank {
  static int read(Argument<int> rank) {
    switch (rank.value) {
      case MPI_PROC_NULL: return proc_null;
      case MPI_ANY_SOURCE: return any_source;
      case MPI_ROOT: return root_rank;
      // No other value of this ABI may come to mean a special rank.
      default: return rank.value == root_rank || rank.value == proc_null ? root_rank - 1 : rank.value;
    }
  }
  static int write(int rank) {
    switch (rank) {
      case proc_null: return MPI_PROC_NULL;
      case any_source: return MPI_ANY_SOURCE;
      case root_rank: return MPI_ROOT;
      default: return rank;
    }
  }
};
static_assert(MPI_UNDEFINED == undefined);

// For an argument that the implementation checks, because its meaning depends on others.
struct Unread {
  template <class C>
  static Argument<C> read(Argument<C> argument) {
    return argument;
  }
};

// Only ever an element of an output array.
struct Character {};

struct Pointer {
  template <class C>
  static C* read(Argument<C*> pointer) {
    return non_null(pointer);
  }
};

// A void* through which a pointer is returned.
struct PointerResult {
  static void*& read(Argument<void*> result) { return *static_cast<void**>(non_null(result)); }
};

struct String {
  static std::string_view read(Argument<const char*> text) { return non_null(text); }
};

// `size` counts the terminator.
template <std::size_t size, ErrorClass error_class, std::size_t least = 0>
struct BoundedString {
  static std::string_view read(Argument<const char*> text) {
    if (text.value == nullptr) fail(error_class, text.name, " is NULL");
    const std::string_view view = text.value;
    if (view.size() < least || view.size() >= size) {
      fail(error_class, text.name, " has ", view.size(), " characters, but must have ", least, " to ",
           size - 1);
    }
    return view;
  }
};
using InfoKey = BoundedString<MPI_MAX_INFO_KEY, ErrorClass::info_key, 1>;
using InfoValue = BoundedString<MPI_MAX_INFO_VAL + 1, ErrorClass::info_value>;
using ErrorString = BoundedString<MPI_MAX_ERROR_STRING + 1, ErrorClass::arg>;
using StringTag = BoundedString<MPI_MAX_STRINGTAG_LEN + 1, ErrorClass::arg>;

// Too long a name is cut short, as the standard says.
struct ObjectName {
  static std::string_view read(Argument<const char*> name) {
    return String::read(name).substr(0, MPI_MAX_OBJECT_NAME - 1);
  }
};

template <class Core>
struct Choice {
  int constant;
  Core value;
};

// A kind whose values are Self::choices. Self::expected names them for messages.
template <class Self>
struct Enumeration {
  static auto read(Argument<int> given) {
    for (const auto& choice : Self::choices) {
      if (choice.constant == given.value) return choice.value;
    }
    fail(ErrorClass::arg, given.name, " is ", given.value, ", but must be ", Self::expected);
  }
  static int write(auto value) {
    for (const auto& choice : Self::choices) {
      if (choice.value == value) return choice.constant;
    }
    return MPI_UNDEFINED;
  }
};

struct Comparison : Enumeration<Comparison> {
  static constexpr Choice<Similarity> choices[] = {{MPI_IDENT, Similarity::identical},
                                                   {MPI_CONGRUENT, Similarity::congruent},
                                                   {MPI_SIMILAR, Similarity::similar},
                                                   {MPI_UNEQUAL, Similarity::unequal}};
};

}  // namespace kind
}  // namespace skua::bindings
