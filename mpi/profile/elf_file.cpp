#include "mpi/profile/elf_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace skua::profile {

template <class T>
std::vector<T> ElfFile::read(std::uint64_t offset, std::uint64_t bytes) const {
  if (offset > size_) return {};
  std::vector<T> values(std::min(bytes, size_ - offset) / sizeof(T));
  if (pread(file_.get(), values.data(), values.size() * sizeof(T), static_cast<off_t>(offset)) < 0) return {};
  return values;
}

std::string ElfFile::text(std::size_t section, std::uint64_t offset) const {
  if (section >= sections_.size()) return {};
  std::vector<char> letters = read<char>(sections_[section].sh_offset + offset, 1024);
  letters.push_back('\0');
  return letters.data();
}

ElfFile::ElfFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (fstat(file_.get(), &status) == 0) size_ = status.st_size;
  for (const Elf64_Ehdr& header : read<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr))) {
    sections_ = read<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    section_names_ = header.e_shstrndx;
  }
}

bool ElfFile::has_section(std::string_view name) const {
  for (const Elf64_Shdr& section : sections_) {
    if (text(section_names_, section.sh_name) == name) return true;
  }
  return false;
}

void ElfFile::name_functions(std::map<std::uint64_t, std::string>& names) const {
  const Elf64_Shdr* table = nullptr;
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && table == nullptr))
      table = &section;
  }
  // In pieces, since fresh memory for a whole table costs more than searching it.
  constexpr std::uint64_t piece = 1024 * sizeof(Elf64_Sym);
  for (std::uint64_t done = 0; table != nullptr && done < std::min(table->sh_size, size_); done += piece) {
    const auto symbols = read<Elf64_Sym>(table->sh_offset + done, std::min(piece, table->sh_size - done));
    for (const Elf64_Sym& symbol : symbols) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (auto held = names.lower_bound(symbol.st_value);
           held != names.end() && held->first < symbol.st_value + symbol.st_size; ++held)
        held->second = text(table->sh_link, symbol.st_name);
    }
  }
}

}  // namespace skua::profile
