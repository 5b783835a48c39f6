#include "pmix/launcher/tree/messages.hpp"

#include <endian.h>

#include <cstring>
#include <utility>

#include "mpi/base/error.hpp"

namespace skua::launcher {
namespace {

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;
template <class T>
concept Record = requires(T record) { record.fields(); };

void check_length(std::size_t length) {
  if (length > longest_frame)
    fail(ErrorClass::other, "a message between hosts has ", length, " bytes, but may have ", longest_frame);
}

// Every number takes four bytes, the lowest first. A container is its size and then its items.
class Writer {
 public:
  void put(Number auto number) {
    const std::uint32_t wire = htole32(static_cast<std::uint32_t>(number));
    bytes.append(reinterpret_cast<const char*>(&wire), sizeof wire);
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }
  template <Record T>
  void put(const T& record) {
    std::apply([this](const auto&... fields) { (this->put(fields), ...); }, const_cast<T&>(record).fields());
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class Key, class Value>
  void put(const std::map<Key, Value>& entries) {
    put(entries.size());
    for (const auto& [key, value] : entries) {
      put(key);
      put(value);
    }
  }
  void put(const Message& message) {
    put(message.index());
    std::visit([this](const auto& kind) { this->put(kind); }, message);
  }

  std::string bytes;
};

// It never allocates for a size that it reads, but only for items that are really there.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }
  void expect_end() const { expect(rest_.empty()); }

 private:
  static void expect(bool is_well_formed) {
    if (!is_well_formed) fail(ErrorClass::other, "a message between hosts is malformed");
  }
  std::string_view take(std::size_t count) {
    expect(count <= rest_.size());
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  std::uint32_t next_size() { return next<std::uint32_t>(); }

  template <Number T>
  void get(T& number) {
    std::uint32_t wire = 0;
    std::memcpy(&wire, take(sizeof wire).data(), sizeof wire);
    number = static_cast<T>(le32toh(wire));
    expect(static_cast<std::uint32_t>(number) == le32toh(wire));
  }
  void get(std::string& text) { text = take(next_size()); }
  void get(Record auto& record) {
    std::apply([this](auto&... fields) { (this->get(fields), ...); }, record.fields());
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (std::uint32_t left = next_size(); left > 0; --left) items.push_back(next<T>());
  }
  template <class Key, class Value>
  void get(std::map<Key, Value>& entries) {
    for (std::uint32_t left = next_size(); left > 0; --left) {
      const Key key = next<Key>();
      expect(entries.empty() || entries.rbegin()->first < key);
      get(entries[key]);
    }
  }
  template <class... Kinds>
  void get(std::variant<Kinds...>& message) {
    const std::uint32_t index = next_size();
    std::uint32_t position = 0;
    expect(((position++ == index && (get(message.template emplace<Kinds>()), true)) || ...));
  }

  std::string_view rest_;
};

}  // namespace

std::string encode(const Envelope& envelope) {
  Writer body;
  body.put(envelope);
  check_length(body.bytes.size());
  Writer frame;
  frame.put(body.bytes);
  return std::move(frame.bytes);
}

std::size_t frame_length(std::string_view header) {
  const std::size_t length = Reader(header).next<std::uint32_t>();
  check_length(length);
  return length;
}

Envelope decode(std::string_view body) {
  Reader reader(body);
  Envelope envelope = reader.next<Envelope>();
  reader.expect_end();
  return envelope;
}

}  // namespace skua::launcher
