#include "mpi/datatype/explicit_packing.hpp"

#include <vector>

#include "mpi/base/copy_bytes.hpp"
#include "mpi/base/error.hpp"
#include "mpi/datatype/external32.hpp"
#include "mpi/datatype/shape.hpp"

namespace skua {
namespace {

// The `bytes` at `position` of the program's packing buffer.
Buffer window(const void* packed, Count packed_bytes, Count position, Count bytes) {
  if (packed_bytes < 0)
    fail(ErrorClass::arg, "the size of the packing buffer is ", packed_bytes, "; it must be at least 0");
  if (position < 0 || position > packed_bytes)
    fail(ErrorClass::arg, "position is ", position, "; it must be from 0 to ", packed_bytes);
  if (bytes > packed_bytes - position) {
    fail(ErrorClass::truncate, "the data takes ", bytes, " bytes, but the packing buffer of ", packed_bytes,
         " bytes has only ", packed_bytes - position, " after position ", position);
  }
  return Buffer::of(static_cast<const std::byte*>(packed) + (bytes == 0 ? 0 : position), bytes,
                    Datatype::byte());
}

// Programs often pack one number at a time.
void copy_inline(const Buffer& from, const Buffer& to, std::size_t bytes) {
  if (bytes <= 16 && from.is_plain() && to.is_plain()) return copy_bytes(to.data(), from.data(), bytes);
  copy(from, to, bytes);
}

}  // namespace

Count packed_size(Count count, const Datatype& type) {
  return checked_product(count, static_cast<Count>(type.size()));
}

[[gnu::flatten]] Count pack_at(const Buffer& from, const void* packed, Count packed_bytes, Count position) {
  const Buffer to = window(packed, packed_bytes, position, packed_size(from.count, *from.type));
  copy_inline(from, to, to.bytes());
  return position + to.count;
}

[[gnu::flatten]] Count unpack_at(const Buffer& to, const void* packed, Count packed_bytes, Count position) {
  const Buffer from = window(packed, packed_bytes, position, packed_size(to.count, *to.type));
  copy_inline(from, to, from.bytes());
  return position + from.count;
}

void check_external_representation(std::string_view name) {
  if (name != "external32")
    fail(ErrorClass::unsupported_datarep, "datarep is \"", name, "\"; it must be \"external32\"");
}

Count external32_size(Count count, const Datatype& type) {
  return checked_product(count, static_cast<Count>(type.external32_size()));
}

Count pack_external32_at(const Buffer& from, const void* packed, Count packed_bytes, Count position) {
  const Buffer to = window(packed, packed_bytes, position, external32_size(from.count, *from.type));
  std::vector<std::byte> native(from.bytes());
  std::vector<std::byte> external(to.bytes());
  pack(from, 0, native);
  encode_external32(*from.type, from.count, native.data(), external.data());
  unpack(to, 0, external);
  return position + to.count;
}

Count unpack_external32_at(const Buffer& to, const void* packed, Count packed_bytes, Count position) {
  const Buffer from = window(packed, packed_bytes, position, external32_size(to.count, *to.type));
  std::vector<std::byte> external(from.bytes());
  std::vector<std::byte> native(to.bytes());
  pack(from, 0, external);
  decode_external32(*to.type, to.count, external.data(), native.data());
  unpack(to, 0, native);
  return position + from.count;
}

}  // namespace skua
