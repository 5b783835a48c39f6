#pragma once

#include <cstddef>
#include <memory>

// Between Fortran's strings, which are padded with blanks, and C's.
namespace skua::fortran {

enum class Trim { end, both };

class Text {
 public:
  Text(const char* text, std::size_t length, Trim trim);
  ~Text();

  operator char*() const { return text_.get(); }

 private:
  std::unique_ptr<char[]> text_;
};

// `room` is how much the C function may write.
class TextResult {
 public:
  TextResult(char* target, std::size_t length, long room);
  ~TextResult();

  operator char*() const { return text_.get(); }

 private:
  char* target_;
  std::size_t length_;
  std::size_t room_;
  std::unique_ptr<char[]> text_;
};

// The room for a text, and then its length. Only C counts the terminator.
class TextLength {
 public:
  explicit TextLength(int* length);
  TextLength(const TextLength&) = delete;
  ~TextLength();

  operator int*() { return &c_length_; }

 private:
  int* length_;
  int c_length_;
};

// An array of strings as a list that ends in a null.
class Words {
 public:
  // `count` strings that lie `stride` apart.
  Words(const char* strings, std::size_t length, int count, int stride);
  // A program's arguments, up to the first blank one.
  Words(const char* strings, std::size_t length, bool is_significant);
  Words(Words&& other) noexcept;
  ~Words();

  operator char**() const;

 private:
  struct List;
  std::unique_ptr<List> list_;
};

// Row i has the arguments of program i.
class WordLists {
 public:
  WordLists(const char* strings, std::size_t length, int rows);
  ~WordLists();

  operator char***() const;

 private:
  struct Lists;
  std::unique_ptr<Lists> lists_;
};

}  // namespace skua::fortran
