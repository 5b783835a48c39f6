#include "mpi/check/signature.hpp"

#include "mpi/base/hash.hpp"
#include "mpi/base/text.hpp"

namespace skua::check {
namespace {

// A polynomial hash of a sequence. It follows from those of its parts, however a datatype has cut it up.
struct Digest {
  void append(const Digest& tail) {
    hash = hash * tail.scale + tail.hash;
    scale *= tail.scale;
    has_packed |= tail.has_packed;
    has_untyped |= tail.has_untyped;
    has_padding |= tail.has_padding;
  }

  void append(Digest part, std::size_t times) {
    for (; times != 0; times /= 2) {
      if (times % 2 != 0) append(part);
      part.append(Digest(part));
    }
  }

  std::uint64_t hash = 0;
  std::uint64_t scale = 1;
  bool has_packed = false;
  bool has_untyped = false;
  bool has_padding = false;
};

Digest digest_of_basic(const Datatype& type) {
  // With this remainder modulo 8, the powers do not repeat before the 2^62nd.
  constexpr std::uint64_t base = 0x9e3779b97f4a7c15;
  const bool is_packed = &type == &Datatype::predefined(PredefinedType::mpi_packed);
  const bool is_untyped = &type == &Datatype::byte();
  const bool is_long =
      type.primitive() == Primitive::long_double || type.primitive() == Primitive::complex_long_double;
  return {mix(0, type.index()), base, is_packed, is_untyped, is_packed || is_untyped || is_long};
}

Digest digest_of(const Datatype& type, std::size_t bytes);

// Of the first bytes of one element. A broken basic element equals no whole one.
Digest digest_within(const Datatype& type, std::size_t bytes) {
  if (type.members().empty()) {
    Digest basic = digest_of_basic(type);
    if (bytes != type.size()) basic.hash = mix(basic.hash, bytes);
    return basic;
  }
  Digest digest;
  for (const Datatype::Member* member = type.members().data(); bytes != 0; ++member) {
    const std::size_t taken = std::min(bytes, member->count * member->type->size());
    digest.append(digest_of(*member->type, taken));
    bytes -= taken;
  }
  return digest;
}

// Of the first bytes of as many elements as that takes.
Digest digest_of(const Datatype& type, std::size_t bytes) {
  const Datatype& unit = type.uniform_type() != nullptr ? *type.uniform_type() : type;
  Digest digest;
  if (bytes == 0) return digest;
  if (bytes >= unit.size()) digest.append(digest_within(unit, unit.size()), bytes / unit.size());
  if (bytes % unit.size() != 0) digest.append(digest_within(unit, bytes % unit.size()));
  return digest;
}

}  // namespace

Signature::Signature(const Datatype& type, std::size_t bytes) : bytes_(bytes) {
  const Digest digest = digest_of(type, bytes);
  hash_ = digest.hash;
  has_packed_ = digest.has_packed;
  has_untyped_ = digest.has_untyped;
  has_padding_ = digest.has_padding;
}

Signature::Signature(const Buffer& buffer) : Signature(*buffer.type, buffer.bytes()) {
  if (buffer.type->size() == 0) return;
  const bool is_uniform = buffer.type->uniform_type() != nullptr;
  elements_ = is_uniform ? 1 : buffer.count;
  has_more_stretches_ = !outline(*buffer.type, is_uniform ? buffer.count : 1);
}

// False if the stretches have run out.
bool Signature::outline(const Datatype& type, Count count) {
  if (const Datatype* uniform = type.uniform_type()) {
    if (stretches_ == 0 || stretch_types_[stretches_ - 1] != uniform->index()) {
      if (stretches_ == most_stretches) return false;
      stretch_types_[stretches_++] = uniform->index();
    }
    stretch_counts_[stretches_ - 1] += count * static_cast<Count>(type.size() / uniform->size());
    return true;
  }
  for (Count element = 0; element < count; ++element) {
    for (const Datatype::Member& member : type.members()) {
      if (!outline(*member.type, member.count)) return false;
    }
  }
  return true;
}

std::optional<Topic> Signature::conflict_with(const Signature& other) const {
  if (bytes_ != other.bytes_) return Topic::collectives;
  if (hash_ == other.hash_ || has_packed_ || other.has_packed_ || !is_checked(Topic::types))
    return std::nullopt;
  const Topic topic = has_untyped_ || other.has_untyped_ ? Topic::bytes : Topic::types;
  return is_checked(topic) ? std::optional(topic) : std::nullopt;
}

std::optional<Topic> Signature::conflict_with(const Datatype& receive_type) const {
  return receive_type.size() == 0 ? std::nullopt : conflict_with(Signature(receive_type, bytes_));
}

std::string Signature::describe() const {
  if (stretches_ == 0) return "no data";
  std::string text;
  for (std::size_t stretch = 0; stretch < stretches_; ++stretch) {
    text += concat(stretch == 0 ? "" : ", ", stretch_counts_[stretch], ' ',
                   Datatype::predefined(static_cast<PredefinedType>(stretch_types_[stretch])).name());
  }
  return stretches_ == 1 ? text : concat(elements_, " of {", text, has_more_stretches_ ? ", ...}" : "}");
}

}  // namespace skua::check
