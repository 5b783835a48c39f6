#include "mpi/io/representation.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/scratch.hpp"
#include "mpi/datatype/external32.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::io {
namespace {

// The size of some leading items of a buffer, in either place.
struct Prefix {
  std::size_t in_file = 0;
  std::size_t in_memory = 0;
};

// The whole items among the first `bytes` that elements of a type have in a file.
Prefix whole_items(const Representation& representation, const Datatype& type, std::size_t bytes) {
  if (bytes == 0) return {};
  const std::size_t element = representation.size_of(type);
  Prefix prefix{bytes / element * element, bytes / element * type.size()};
  for (const auto& [member, count] : type.members()) {
    const std::size_t stretch = count * representation.size_of(*member);
    const Prefix part = whole_items(representation, *member, std::min(stretch, bytes - prefix.in_file));
    prefix = {prefix.in_file + part.in_file, prefix.in_memory + part.in_memory};
    if (part.in_file < stretch) break;
  }
  return prefix;
}

class External32 final : public Representation {
 public:
  External32() : Representation("external32") {}

  bool is_native() const override { return false; }
  std::size_t size_of(const Datatype& type) const override { return type.external32_size(); }

  void encode(const Buffer& from, std::byte* in_file) const override {
    const Scratch packed(from.is_plain() ? 0 : from.bytes());
    pack(from, 0, packed.span());
    encode_external32(*from.type, from.count, from.is_plain() ? from.data() : packed.data(), in_file);
  }

  std::size_t decode(std::byte* in_file, std::size_t bytes, const Buffer& to) const override {
    // Only whole elements can be decoded, so one that the end of the file cuts short is filled up.
    const std::size_t elements = divide_up(bytes, size_of(*to.type));
    std::fill(in_file + bytes, in_file + elements * size_of(*to.type), std::byte{});
    const Scratch packed(elements * to.type->size());
    decode_external32(*to.type, static_cast<Count>(elements), in_file, packed.data());
    const std::size_t decoded = whole_items(*this, *to.type, bytes).in_memory;
    unpack(to, 0, packed.span().first(decoded));
    return decoded;
  }
};

// A buffer that the program's functions can touch: the one given, or a stand-in for a device's.
class HostBuffer {
 public:
  explicit HostBuffer(const Buffer& given) : buffer(given) {
    if (given.device == nullptr) return;
    const Footprint touched = footprint(*given.type, given.count);
    memory_ = Scratch(touched.bytes);
    buffer = {Buffer::displace(memory_.data(), -touched.offset), given.count, given.type};
  }

  Buffer buffer;

 private:
  Scratch memory_;
};

class Registered final : public Representation {
 public:
  Registered(std::string_view name, Conversion read, Conversion write, Extent extent)
      : Representation(name), read_(std::move(read)), write_(std::move(write)), extent_(std::move(extent)) {}

  bool is_native() const override { return false; }

  std::size_t size_of(const Datatype& type) const override {
    if (type.members().empty()) return type.size() == 0 ? 0 : extent_(type);
    std::size_t size = 0;
    for (const auto& [member, count] : type.members()) size += count * size_of(*member);
    return size;
  }

  void encode(const Buffer& from, std::byte* in_file) const override {
    if (!write_) return Representation::encode(unconverted(from), in_file);
    const HostBuffer host(from);
    if (from.device != nullptr) copy(from, host.buffer, from.bytes());
    convert(write_, host.buffer, in_file, from.count * size_of(*from.type));
  }

  std::size_t decode(std::byte* in_file, std::size_t bytes, const Buffer& to) const override {
    if (!read_) return Representation::decode(in_file, bytes, unconverted(to));
    const HostBuffer host(to);
    const std::size_t decoded = convert(read_, host.buffer, in_file, bytes);
    if (to.device != nullptr) copy(host.buffer, to, decoded);
    return decoded;
  }

 private:
  Buffer unconverted(const Buffer& buffer) const {
    if (size_of(*buffer.type) == buffer.type->size()) return buffer;
    fail(ErrorClass::conversion, "the data representation '", name(),
         "' has no conversion function, but gives ", buffer.type->description(), " ", size_of(*buffer.type),
         " bytes in place of ", buffer.type->size());
  }

  std::size_t convert(const Conversion& conversion, const Buffer& buffer, std::byte* in_file,
                      std::size_t bytes) const {
    // Keeps the number of items in one call within an int.
    constexpr std::size_t step = 1024 * MiB;
    Prefix done;
    for (std::size_t reach = 0; reach < bytes;) {
      reach = std::min(bytes, reach + step);
      const Prefix next = whole_items(*this, *buffer.type, reach);
      const Count first = *buffer.type->basic_elements_in(done.in_memory);
      const Count items = *buffer.type->basic_elements_in(next.in_memory) - first;
      if (items != 0) conversion(buffer, first, items, in_file + done.in_file);
      done = next;
    }
    return done.in_memory;
  }

  Conversion read_;
  Conversion write_;
  Extent extent_;
};

constinit std::mutex registry_mutex;

std::vector<const Representation*>& registry() {
  static auto& all = *new std::vector<const Representation*>{new Representation("native"),
                                                             new Representation("internal"), new External32};
  return all;
}

const Representation* find(std::string_view name) {
  const auto found = std::ranges::find(registry(), name, &Representation::name);
  return found == registry().end() ? nullptr : *found;
}

}  // namespace

const Representation& Representation::named(std::string_view name) {
  const std::lock_guard lock(registry_mutex);
  if (const Representation* exact = find(name)) return *exact;
  // Programs also write the standard's names in capitals.
  if (const Representation* folded = find(lower_case(name))) return *folded;
  fail(ErrorClass::unsupported_datarep, "datarep is '", name,
       "', but must be native, internal, external32 or one given to MPI_Register_datarep");
}

void Representation::add(std::string_view name, Conversion read, Conversion write, Extent extent) {
  const std::lock_guard lock(registry_mutex);
  if (find(name) != nullptr)
    fail(ErrorClass::dup_datarep, "the data representation '", name, "' already exists");
  registry().push_back(new Registered(name, std::move(read), std::move(write), std::move(extent)));
}

void Representation::encode(const Buffer& from, std::byte* in_file) const {
  pack(from, 0, {in_file, from.bytes()});
}

std::size_t Representation::decode(std::byte* in_file, std::size_t bytes, const Buffer& to) const {
  unpack(to, 0, {in_file, bytes});
  return bytes;
}

}  // namespace skua::io
