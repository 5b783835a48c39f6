#include "mpi/bindings/fortran/text.hpp"

#include <algorithm>
#include <climits>
#include <deque>
#include <string_view>
#include <vector>

#include "family.hpp"

namespace skua::fortran {
namespace {

// More than any text of MPI's, whatever room the program claims to have.
constexpr long longest_text = 1 << 16;

std::string_view trimmed(std::string_view text, Trim trim) {
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (trim == Trim::both && !text.empty()) text.remove_prefix(text.find_first_not_of(' '));
  return text;
}

int count_before_blank(const char* strings, std::size_t length, int stride) {
  int count = 0;
  while (!trimmed({strings + length * stride * count, length}, Trim::end).empty()) ++count;
  return count;
}

int with_terminator(int length) { return length > 0 && length < INT_MAX ? length + 1 : length; }

}  // namespace

Text::Text(const char* text, std::size_t length, Trim trim) : text_(std::make_unique<char[]>(length + 1)) {
  trimmed({text, length}, trim).copy(text_.get(), length);
}

Text::~Text() = default;

TextResult::TextResult(char* target, std::size_t length, long room)
    : target_(target), length_(length), room_(std::clamp(room, 1L, longest_text)), text_(new char[room_]) {
  std::fill_n(text_.get(), room_, ' ');
}

TextResult::~TextResult() {
  const std::size_t length = std::string_view(text_.get(), room_).find('\0');
  // With no terminator, the call wrote nothing.
  if (length == std::string_view::npos) return;
  std::fill(std::copy_n(text_.get(), std::min(length, length_), target_), target_ + length_, ' ');
}

TextLength::TextLength(int* length) : length_(length), c_length_(with_terminator(*length)) {}

TextLength::~TextLength() {
  if (c_length_ != with_terminator(*length_)) *length_ = c_length_ - 1;
}

struct Words::List {
  std::deque<Text> texts;
  std::vector<char*> pointers;
};

Words::Words(const char* strings, std::size_t length, int count, int stride) : list_(new List) {
  for (int index = 0; index < count; ++index) {
    list_->pointers.push_back(
        list_->texts.emplace_back(strings + length * stride * index, length, Trim::both));
  }
  list_->pointers.push_back(nullptr);
}

Words::Words(const char* strings, std::size_t length, bool is_significant)
    : Words(strings, length,
            is_significant && !argv_null.is(strings) ? count_before_blank(strings, length, 1) : 0, 1) {}

Words::Words(Words&& other) noexcept = default;
Words::~Words() = default;
Words::operator char**() const { return list_->pointers.data(); }

struct WordLists::Lists {
  std::vector<Words> rows;
  std::vector<char**> pointers;
};

WordLists::WordLists(const char* strings, std::size_t length, int rows) : lists_(new Lists) {
  for (int row = 0; row < rows; ++row) {
    const char* first = strings + length * row;
    const int count = argvs_null.is(strings) ? 0 : count_before_blank(first, length, rows);
    lists_->pointers.push_back(lists_->rows.emplace_back(first, length, count, rows));
  }
}

WordLists::~WordLists() = default;
WordLists::operator char***() const { return lists_->pointers.data(); }

}  // namespace skua::fortran
