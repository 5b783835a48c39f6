#include "mpi/profile/places.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>
#include <memory>

#include "mpi/base/descriptor.hpp"
#include "mpi/base/symbols.hpp"
#include "mpi/base/text.hpp"

namespace skua::profile {
namespace {

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The loader has no name for the program itself.
std::string path_of(const dl_phdr_info& module) {
  if (*module.dlpi_name != '\0') return module.dlpi_name;
  char path[PATH_MAX] = {};
  return readlink("/proc/self/exe", path, sizeof path - 1) > 0 ? path : program_invocation_name;
}

// Stops once `visit` returns true.
template <class Visit>
void each_module(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* module, std::size_t,
                     void* call) { return (*static_cast<Visit*>(call))(*module) ? 1 : 0; },
                  &visit);
}

bool holds(const dl_phdr_info& module, std::uintptr_t address) {
  for (const auto& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type == PT_LOAD && address - module.dlpi_addr - segment.p_vaddr < segment.p_memsz)
      return true;
  }
  return false;
}

// What is missing or cut short reads as empty.
class ElfFile {
 public:
  explicit ElfFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    struct stat status{};
    if (fstat(file_.get(), &status) == 0) size_ = status.st_size;
    for (const Elf64_Ehdr& header : read<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr))) {
      sections_ = read<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
      section_names_ = header.e_shstrndx;
    }
  }

  bool has_section(std::string_view name) const {
    for (const Elf64_Shdr& section : sections_) {
      if (text(section_names_, section.sh_name) == name) return true;
    }
    return false;
  }

  // Gives each offset the name of the function that holds it.
  void name_functions(std::map<std::uint64_t, std::string>& names) const {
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

 private:
  template <class T>
  std::vector<T> read(std::uint64_t offset, std::uint64_t bytes) const {
    if (offset > size_) return {};
    std::vector<T> values(std::min(bytes, size_ - offset) / sizeof(T));
    if (pread(file_.get(), values.data(), values.size() * sizeof(T), static_cast<off_t>(offset)) < 0)
      return {};
    return values;
  }

  std::string text(std::size_t section, std::uint64_t offset) const {
    if (section >= sections_.size()) return {};
    std::vector<char> letters = read<char>(sections_[section].sh_offset + offset, 1024);
    letters.push_back('\0');
    return letters.data();
  }

  Descriptor file_;
  std::uint64_t size_ = 0;
  std::vector<Elf64_Shdr> sections_;
  std::size_t section_names_ = 0;
};

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

}  // namespace

std::optional<Account> site_at(const char* function, std::uintptr_t address) {
  Account site{function};
  each_module([&](const dl_phdr_info& module) {
    if (!holds(module, address)) return false;
    // The call lies just before its return address.
    site = {function, path_of(module), address - 1 - module.dlpi_addr};
    return true;
  });
  if (Module{last_part(site.module)}.is_part_of_mpi()) return {};
  return site;
}

PlaceNames name_places(const Costs& sites) {
  struct Binary {
    std::map<std::uint64_t, std::string> functions;
    // Nothing for a module that only other ranks have loaded.
    std::optional<std::uintptr_t> base;
    bool has_lines = false;
  };
  std::map<std::string, Binary> modules;
  for (const auto& [site, cost] : sites) modules[site.module].functions[site.number] = "";
  each_module([&](const dl_phdr_info& loaded) {
    if (const auto found = modules.find(path_of(loaded)); found != modules.end())
      found->second.base = loaded.dlpi_addr;
    return false;
  });
  for (auto& [path, module] : modules) {
    const ElfFile file(path);
    file.name_functions(module.functions);
    module.has_lines = file.has_section(".debug_line");
  }

  PlaceNames names;
  for (const auto& [site, cost] : sites) {
    Binary& module = modules[site.module];
    std::string& name = names[site];
    if (site.module.empty()) {
      name = "other places";
    } else if (module.has_lines && module.base) {
      name = Symbols::shared().place_of(*module.base + site.number);
    } else {
      name = concat(last_part(site.module), '+', reinterpret_cast<const void*>(site.number));
    }
    if (const std::string& function = module.functions[site.number]; !function.empty())
      name += " in " + demangled(function);
  }
  return names;
}

}  // namespace skua::profile
