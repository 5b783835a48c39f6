#include <map>
#include <tuple>

#include "mpi/base/error.hpp"
#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/type_builder.hpp"

namespace skua {
namespace {

using enum PredefinedType;

// gfortran's kinds, by what selected_real_kind and selected_int_kind ask of them.
struct RealKind {
  int precision;
  int range;
  PredefinedType real;
  PredefinedType complex;
};
constexpr RealKind real_kinds[] = {
    {6, 37, mpi_real4, mpi_complex8},
    {15, 307, mpi_real8, mpi_complex16},
    {18, 4931, mpi_long_double, mpi_c_long_double_complex},
    {33, 4931, mpi_real16, mpi_complex32},
};

struct IntegerKind {
  int range;
  PredefinedType type;
};
constexpr IntegerKind integer_kinds[] = {
    {2, mpi_integer1}, {4, mpi_integer2}, {9, mpi_integer4}, {18, mpi_integer8}, {38, mpi_integer16}};

const RealKind& select_real_kind(std::optional<int> precision, std::optional<int> range) {
  if (!precision && !range) fail(ErrorClass::arg, "p and r are both MPI_UNDEFINED; at least one is needed");
  for (const RealKind& kind : real_kinds) {
    if (precision.value_or(0) <= kind.precision && range.value_or(0) <= kind.range) return kind;
  }
  const RealKind& widest = *std::rbegin(real_kinds);
  if (precision > widest.precision)
    fail(ErrorClass::arg, "p is ", *precision, "; it must be at most ", widest.precision);
  fail(ErrorClass::arg, "r is ", *range, "; it must be at most ", widest.range);
}

const Datatype& f90_type(Combiner combiner, std::optional<int> precision, std::optional<int> range,
                         PredefinedType named) {
  static constinit OptionalMutex mutex;
  // Never destroyed, like the named types.
  static auto& made =
      *new std::map<std::tuple<Combiner, std::optional<int>, std::optional<int>>, Ref<Datatype>>;

  const Guard guard(mutex);
  Ref<Datatype>& type = made[{combiner, precision, range}];
  if (!type) {
    TypeBuilder builder(combiner);
    if (combiner != Combiner::f90_integer) builder.integer(precision.value_or(Contents::undefined));
    builder.integer(range.value_or(Contents::undefined));
    type = builder.build_permanent(Datatype::predefined(named));
  }
  return *type;
}

const Datatype& match_size(int size, const char* class_name,
                           std::initializer_list<PredefinedType> candidates) {
  std::string sizes;
  for (const PredefinedType candidate : candidates) {
    const Datatype& type = Datatype::predefined(candidate);
    if (static_cast<int>(type.size()) == size) return type;
    sizes += concat(sizes.empty() ? "" : ", ", type.size());
  }
  fail(ErrorClass::arg, "size is ", size, "; for ", class_name, " it must be one of ", sizes);
}

}  // namespace

const Datatype& f90_real_type(std::optional<int> precision, std::optional<int> range) {
  return f90_type(Combiner::f90_real, precision, range, select_real_kind(precision, range).real);
}

const Datatype& f90_complex_type(std::optional<int> precision, std::optional<int> range) {
  return f90_type(Combiner::f90_complex, precision, range, select_real_kind(precision, range).complex);
}

const Datatype& f90_integer_type(int range) {
  for (const IntegerKind& kind : integer_kinds) {
    if (range <= kind.range) return f90_type(Combiner::f90_integer, std::nullopt, range, kind.type);
  }
  fail(ErrorClass::arg, "r is ", range, "; it must be at most ", std::rbegin(integer_kinds)->range);
}

const Datatype& type_matching_size(TypeClass type_class, int size) {
  switch (type_class) {
    case TypeClass::integer:
      return match_size(size, "an integer",
                        {mpi_integer1, mpi_integer2, mpi_integer4, mpi_integer8, mpi_integer16});
    case TypeClass::real: return match_size(size, "a real", {mpi_real2, mpi_real4, mpi_real8, mpi_real16});
    case TypeClass::complex:
      return match_size(size, "a complex", {mpi_complex4, mpi_complex8, mpi_complex16, mpi_complex32});
    default:
      return match_size(size, "a logical",
                        {mpi_logical1, mpi_logical2, mpi_logical4, mpi_logical8, mpi_logical16});
  }
}

}  // namespace skua
