#include "buffer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace bench {
namespace {

constexpr std::size_t line_bytes = 64;
// Buffers are written and read through host memory, this much at a time.
constexpr std::size_t piece_bytes = std::size_t{256} * 1024;

// Calls visit(offset, content) for each piece of what a buffer should hold.
template <class Visit>
void for_each_piece(std::size_t bytes, const Values& values, double scale, Visit visit) {
  std::vector<double> piece(std::min(bytes, piece_bytes) / sizeof(double) + 1);
  for (std::size_t offset = 0; offset < bytes; offset += piece_bytes) {
    const std::size_t length = std::min(piece_bytes, bytes - offset);
    const std::size_t first = offset / sizeof(double);
    const std::size_t whole = length / sizeof(double);
    for (std::size_t i = 0; i < whole; ++i) piece[i] = scale * values(first + i);
    if (length % sizeof(double) != 0) {
      // The first bytes of a small whole double are zeros, which would hide the loss of an odd tail.
      const auto tail = static_cast<std::uint64_t>(scale * values(first + whole));
      std::memset(&piece[whole], tail == 0 ? 0 : static_cast<int>(1 + tail % 255), sizeof(double));
    }
    visit(offset, std::as_bytes(std::span(piece)).first(length));
  }
}

}  // namespace

Values values_of(int origin) {
  return [first = 1 + 1e9 * origin](std::size_t index) { return first + static_cast<double>(index); };
}

Buffer::Buffer(const Memory& memory, std::size_t bytes, Values values, std::size_t offset)
    : memory_(memory),
      bytes_(bytes),
      values_(std::move(values)),
      allocation_(static_cast<std::byte*>(memory.allocate(std::max<std::size_t>(offset + bytes, 1)))),
      data_(allocation_ + offset) {
  if (allocation_ == nullptr) throw std::runtime_error("no memory for " + std::to_string(bytes) + " bytes");
}

Buffer::~Buffer() { memory_.release(allocation_); }

void Buffer::fill(double scale) {
  for_each_piece(bytes_, values_, scale, [&](std::size_t offset, std::span<const std::byte> content) {
    memory_.copy(data_ + offset, content.data(), content.size());
  });
}

void Buffer::rewrite() {
  // Repeated, either byte makes a double of ordinary size: no NaN or denormal slows a reduction.
  memory_.set(data_, ++rewrites_ % 2 == 0 ? 0x3f : 0x40, bytes_);
}

void Buffer::update() {
  if (memory_.is_on_device) return;
  const auto value = static_cast<std::byte>(++rewrites_);
  volatile std::byte* data = data_;
  for (std::size_t offset = -reinterpret_cast<std::uintptr_t>(data_) % line_bytes; offset < bytes_;
       offset += line_bytes)
    data[offset] = value;
}

void Buffer::consult() const {
  if (memory_.is_on_device) return;
  const volatile std::byte* data = data_;
  for (std::size_t offset = 0; offset < bytes_; offset += line_bytes) {
    [[maybe_unused]] const std::byte value = data[offset];
  }
}

void Buffer::verify(double scale) const {
  std::vector<std::byte> found(std::min(bytes_, piece_bytes));
  for_each_piece(bytes_, values_, scale, [&](std::size_t offset, std::span<const std::byte> expected) {
    memory_.copy(found.data(), data_ + offset, expected.size());
    if (std::memcmp(found.data(), expected.data(), expected.size()) == 0) return;
    const auto wrong = std::mismatch(expected.begin(), expected.end(), found.begin()).first;
    throw std::runtime_error("wrong data at byte " + std::to_string(offset + (wrong - expected.begin())) +
                             " of " + std::to_string(bytes_));
  });
}

}  // namespace bench
