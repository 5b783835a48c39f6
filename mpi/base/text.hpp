#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace skua {

// One piece of a message: text, a number or an address.
class TextPiece {
 public:
  TextPiece(const char* text) : text_(text) {}
  TextPiece(std::string_view text) : text_(text) {}
  TextPiece(std::string text) : text_(std::move(text)) {}
  TextPiece(char character) : text_(1, character) {}
  TextPiece(std::signed_integral auto number) : TextPiece(static_cast<std::int64_t>(number)) {}
  TextPiece(std::unsigned_integral auto number) : TextPiece(static_cast<std::uint64_t>(number)) {}
  TextPiece(std::int64_t number);
  TextPiece(std::uint64_t number);
  TextPiece(const void* address);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string join_pieces(std::initializer_list<TextPiece> pieces);

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  return join_pieces({TextPiece(pieces)...});
}

}  // namespace skua
