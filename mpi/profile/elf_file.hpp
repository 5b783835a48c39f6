#pragma once

#include <elf.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "mpi/base/descriptor.hpp"

namespace skua::profile {

// One program's or library's table of symbols. Symbols has the names too, but only of what this process has
// loaded, and only after reading all of that: 0.3 s for a large application. What is missing or cut short
// reads as empty.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path);

  bool has_section(std::string_view name) const;
  // Gives each offset the name of the function that holds it.
  void name_functions(std::map<std::uint64_t, std::string>& names) const;

 private:
  template <class T>
  std::vector<T> read(std::uint64_t offset, std::uint64_t bytes) const;
  std::string text(std::size_t section, std::uint64_t offset) const;

  Descriptor file_;
  std::uint64_t size_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::size_t section_names_ = 0;
};

}  // namespace skua::profile
