#include "mpi/base/text.hpp"

#include <sstream>

namespace skua {

TextPiece::TextPiece(std::int64_t number) : text_(std::to_string(number)) {}
TextPiece::TextPiece(std::uint64_t number) : text_(std::to_string(number)) {}
TextPiece::TextPiece(const void* address) : text_((std::ostringstream() << address).str()) {}

std::string join_pieces(std::initializer_list<TextPiece> pieces) {
  std::string joined;
  for (const TextPiece& piece : pieces) joined += piece.text();
  return joined;
}

}  // namespace skua
