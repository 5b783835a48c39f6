#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/host_primitives.hpp"
#include "mpi/datatype/type_builder.hpp"

namespace skua {
namespace {

using enum PredefinedType;
using enum Primitive;

static_assert(predefined_type_count <= HandleTable::first_dynamic);
static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4 && sizeof(long double) == 16);

constexpr Primitive plain_char = std::is_signed_v<char> ? int8 : uint8;

// MPI's groups of operators. As in other MPIs, bytes, characters and logicals of a given size count as
// integers, and all integers as logical.
constexpr unsigned no_operators = 0;
constexpr unsigned complex = operator_bit(Operator::sum) | operator_bit(Operator::prod);
constexpr unsigned real = complex | operator_bit(Operator::min) | operator_bit(Operator::max);
constexpr unsigned bitwise =
    operator_bit(Operator::band) | operator_bit(Operator::bor) | operator_bit(Operator::bxor);
constexpr unsigned logical =
    operator_bit(Operator::land) | operator_bit(Operator::lor) | operator_bit(Operator::lxor);
constexpr unsigned integer = real | bitwise | logical;
constexpr unsigned located = operator_bit(Operator::minloc) | operator_bit(Operator::maxloc);

struct Basic {
  PredefinedType which;
  const char* name;
  Primitive primitive;
  unsigned operators;
  // Given only where it is not the size in memory.
  std::size_t external32_size = 0;
};

constexpr Basic basics[] = {
    {mpi_byte, "MPI_BYTE", uint8, integer},
    {mpi_packed, "MPI_PACKED", uint8, no_operators},
    {mpi_aint, "MPI_AINT", int64, integer},
    {mpi_count, "MPI_COUNT", int64, integer},
    {mpi_offset, "MPI_OFFSET", int64, integer},
    {mpi_char, "MPI_CHAR", plain_char, integer},
    {mpi_wchar, "MPI_WCHAR", uint32, no_operators, 2},
    {mpi_signed_char, "MPI_SIGNED_CHAR", int8, integer},
    {mpi_short, "MPI_SHORT", int16, integer},
    {mpi_int, "MPI_INT", int32, integer},
    {mpi_long, "MPI_LONG", int64, integer, 4},
    {mpi_long_long, "MPI_LONG_LONG_INT", int64, integer},
    {mpi_unsigned_char, "MPI_UNSIGNED_CHAR", uint8, integer},
    {mpi_unsigned_short, "MPI_UNSIGNED_SHORT", uint16, integer},
    {mpi_unsigned, "MPI_UNSIGNED", uint32, integer},
    {mpi_unsigned_long, "MPI_UNSIGNED_LONG", uint64, integer, 4},
    {mpi_unsigned_long_long, "MPI_UNSIGNED_LONG_LONG", uint64, integer},
    {mpi_int8_t, "MPI_INT8_T", int8, integer},
    {mpi_int16_t, "MPI_INT16_T", int16, integer},
    {mpi_int32_t, "MPI_INT32_T", int32, integer},
    {mpi_int64_t, "MPI_INT64_T", int64, integer},
    {mpi_uint8_t, "MPI_UINT8_T", uint8, integer},
    {mpi_uint16_t, "MPI_UINT16_T", uint16, integer},
    {mpi_uint32_t, "MPI_UINT32_T", uint32, integer},
    {mpi_uint64_t, "MPI_UINT64_T", uint64, integer},
    {mpi_float, "MPI_FLOAT", float32, real},
    {mpi_double, "MPI_DOUBLE", float64, real},
    {mpi_long_double, "MPI_LONG_DOUBLE", long_double, real},
    {mpi_c_bool, "MPI_C_BOOL", uint8, logical},
    {mpi_cxx_bool, "MPI_CXX_BOOL", uint8, logical},
    {mpi_c_float_complex, "MPI_C_COMPLEX", complex_float32, complex},
    {mpi_c_double_complex, "MPI_C_DOUBLE_COMPLEX", complex_float64, complex},
    {mpi_c_long_double_complex, "MPI_C_LONG_DOUBLE_COMPLEX", complex_long_double, complex},
    {mpi_cxx_float_complex, "MPI_CXX_FLOAT_COMPLEX", complex_float32, complex},
    {mpi_cxx_double_complex, "MPI_CXX_DOUBLE_COMPLEX", complex_float64, complex},
    {mpi_cxx_long_double_complex, "MPI_CXX_LONG_DOUBLE_COMPLEX", complex_long_double, complex},
    {mpi_character, "MPI_CHARACTER", plain_char, integer},
    {mpi_logical, "MPI_LOGICAL", int32, logical},
    {mpi_integer, "MPI_INTEGER", int32, integer},
    {mpi_real, "MPI_REAL", float32, real},
    {mpi_double_precision, "MPI_DOUBLE_PRECISION", float64, real},
    {mpi_complex, "MPI_COMPLEX", complex_float32, complex},
    {mpi_double_complex, "MPI_DOUBLE_COMPLEX", complex_float64, complex},
    {mpi_logical1, "MPI_LOGICAL1", int8, integer},
    {mpi_logical2, "MPI_LOGICAL2", int16, integer},
    {mpi_logical4, "MPI_LOGICAL4", int32, integer},
    {mpi_logical8, "MPI_LOGICAL8", int64, integer},
    {mpi_logical16, "MPI_LOGICAL16", int128, logical},
    {mpi_integer1, "MPI_INTEGER1", int8, integer},
    {mpi_integer2, "MPI_INTEGER2", int16, integer},
    {mpi_integer4, "MPI_INTEGER4", int32, integer},
    {mpi_integer8, "MPI_INTEGER8", int64, integer},
    {mpi_integer16, "MPI_INTEGER16", int128, integer},
    {mpi_real2, "MPI_REAL2", float16, real},
    {mpi_real4, "MPI_REAL4", float32, real},
    {mpi_real8, "MPI_REAL8", float64, real},
    {mpi_real16, "MPI_REAL16", float128, real},
    {mpi_complex4, "MPI_COMPLEX4", complex_float16, complex},
    {mpi_complex8, "MPI_COMPLEX8", complex_float32, complex},
    {mpi_complex16, "MPI_COMPLEX16", complex_float64, complex},
    {mpi_complex32, "MPI_COMPLEX32", complex_float128, complex},
    {mpix_c_float16, "MPIX_C_FLOAT16", float16, real},
    {mpix_bfloat16, "MPIX_BFLOAT16", bfloat16, real},
};

struct Pair {
  PredefinedType which;
  const char* name;
  Primitive primitive;
  PredefinedType value;
  PredefinedType index;
};

constexpr Pair pairs[] = {
    {mpi_float_int, "MPI_FLOAT_INT", float32_int32, mpi_float, mpi_int},
    {mpi_double_int, "MPI_DOUBLE_INT", float64_int32, mpi_double, mpi_int},
    {mpi_long_int, "MPI_LONG_INT", int64_int32, mpi_long, mpi_int},
    {mpi_2int, "MPI_2INT", int32_int32, mpi_int, mpi_int},
    {mpi_short_int, "MPI_SHORT_INT", int16_int32, mpi_short, mpi_int},
    {mpi_long_double_int, "MPI_LONG_DOUBLE_INT", long_double_int32, mpi_long_double, mpi_int},
    {mpi_2real, "MPI_2REAL", float32_float32, mpi_real, mpi_real},
    {mpi_2double_precision, "MPI_2DOUBLE_PRECISION", float64_float64, mpi_double_precision,
     mpi_double_precision},
    {mpi_2integer, "MPI_2INTEGER", int32_int32, mpi_integer, mpi_integer},
};

}  // namespace

PredefinedTypes::Slot PredefinedTypes::slots_[predefined_type_count];

Datatype& PredefinedTypes::create(PredefinedType which, const char* name) {
  const auto index = static_cast<HandleIndex>(which);
  Datatype& type = *new (&slots_[index]) Datatype(Predefined{index});
  type.name_ = name;
  type.operators_ = operators_of_every_type;
  return type;
}

void PredefinedTypes::create_all() {
  const auto make_primitive = [](Datatype& type, Primitive primitive, unsigned operators) {
    type.uniform_type_ = &type;
    type.primitive_ = primitive;
    type.primitive_size_ = type.size_;
    type.operators_ = operators_of_every_type | operators;
  };

  for (const Basic& basic : basics) {
    Datatype& type = create(basic.which, basic.name);
    const std::size_t size = size_of(basic.primitive);
    type.alignment_ = basic.operators == complex ? size / 2 : size;
    type.basic_elements_ = 1;
    type.external32_size_ = basic.external32_size != 0 ? basic.external32_size : size;
    TypeBuilder::set_shape(type, Shape::of_bytes(size));
    make_primitive(type, basic.primitive, basic.operators);
  }

  for (const Pair& pair : pairs) {
    Datatype& type = create(pair.which, pair.name);
    const Datatype& value = Datatype::predefined(pair.value);
    const Datatype& index = Datatype::predefined(pair.index);
    const Datatype::Member members[] = {{&value, 1}, {&index, 1}};
    ShapeBuilder shape;
    shape.append(Shape::of(value));
    shape.append(
        Shape::of(index).shifted(static_cast<Displacement>(round_up(value.size(), index.alignment()))));
    TypeBuilder::set_signature(type, members);
    TypeBuilder::set_shape(type, std::move(shape).finish());
    make_primitive(type, pair.primitive, located);
  }

  const auto make_twice = [](Datatype& type, const Datatype& element) {
    const Datatype::Member members[] = {{&element, 2}};
    TypeBuilder::set_signature(type, members);
    TypeBuilder::set_shape(type, Shape::of_bytes(2 * element.size()));
  };
  make_twice(create(mpi_2complex, "MPI_2COMPLEX"), Datatype::predefined(mpi_complex));
  make_twice(create(mpi_2double_complex, "MPI_2DOUBLE_COMPLEX"), Datatype::predefined(mpi_double_complex));

  create(mpi_lb, "MPI_LB").explicit_lower_bound_ = true;
  create(mpi_ub, "MPI_UB").explicit_upper_bound_ = true;
}

const Datatype* value_index_type(const Datatype& value, const Datatype& index) {
  for (const Pair& pair : pairs) {
    if (&value == &Datatype::predefined(pair.value) && &index == &Datatype::predefined(pair.index)) {
      return &Datatype::predefined(pair.which);
    }
  }
  return nullptr;
}

}  // namespace skua
