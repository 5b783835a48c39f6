#include "mpi/datatype/external32.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "mpi/base/error.hpp"
#include "mpi/datatype/host_primitives.hpp"

namespace skua {
namespace {

static_assert(std::endian::native == std::endian::little);

// How one number, or one half of a complex number, is held on either side.
struct Number {
  const Datatype& type;
  std::size_t native_bytes;
  std::size_t external_bytes;

  bool is_long_double() const {
    return type.primitive() == Primitive::long_double || type.primitive() == Primitive::complex_long_double;
  }
  // The byte that extends a shortened integer, given its highest remaining one.
  std::byte extension(std::byte highest) const {
    return type.primitive() == Primitive::int64 && highest >= std::byte{0x80} ? std::byte{0xff}
                                                                              : std::byte{0};
  }
};

template <class Visit>
void for_each_number(const Datatype& type, Count count, const Visit& visit) {
  if (type.size() == 0) return;
  const std::span members = type.members();
  if (members.empty()) {
    // A basic type is aligned to the size of its numbers.
    const std::size_t numbers = type.size() / type.alignment();
    const Number number{type, type.alignment(), type.external32_size() / numbers};
    for (std::size_t i = 0; i < count * numbers; ++i) visit(number);
  } else if (members.size() == 1) {
    for_each_number(*members[0].type, count * members[0].count, visit);
  } else {
    for (Count i = 0; i < count; ++i) {
      for (const auto& member : members) for_each_number(*member.type, member.count, visit);
    }
  }
}

template <class T>
T load(const std::byte* from, std::size_t bytes = sizeof(T)) {
  T value{};
  std::memcpy(&value, from, bytes);
  return value;
}

void encode(const Number& number, const std::byte* native, std::byte* external) {
  Float128 quadruple = 0;
  if (number.is_long_double()) {
    quadruple = load<long double>(native);
    native = reinterpret_cast<const std::byte*>(&quadruple);
  }
  const std::byte* const kept_end = native + number.external_bytes;
  const std::byte extension = number.extension(kept_end[-1]);
  if (std::any_of(kept_end, native + number.native_bytes,
                  [&](std::byte dropped) { return dropped != extension; })) {
    const auto value = load<std::uint64_t>(native, number.native_bytes);
    fail(ErrorClass::conversion, "the ", number.type.description(), " value ",
         number.type.primitive() == Primitive::int64 ? concat(static_cast<std::int64_t>(value))
                                                     : concat(value),
         " does not fit in the ", number.external_bytes, " bytes that external32 gives the type");
  }
  std::reverse_copy(native, kept_end, external);
}

void decode(const Number& number, const std::byte* external, std::byte* native) {
  std::byte* const kept_end = std::reverse_copy(external, external + number.external_bytes, native);
  std::fill(kept_end, native + number.native_bytes, number.extension(external[0]));
  if (number.is_long_double()) {
    const LongDouble value = LongDouble::narrow(static_cast<long double>(load<Float128>(native)));
    std::memcpy(native, &value, sizeof value);
  }
}

}  // namespace

void encode_external32(const Datatype& type, Count count, const std::byte* packed, std::byte* external) {
  for_each_number(type, count, [&](const Number& number) {
    encode(number, packed, external);
    packed += number.native_bytes;
    external += number.external_bytes;
  });
}

void decode_external32(const Datatype& type, Count count, const std::byte* external, std::byte* packed) {
  for_each_number(type, count, [&](const Number& number) {
    decode(number, external, packed);
    external += number.external_bytes;
    packed += number.native_bytes;
  });
}

}  // namespace skua
