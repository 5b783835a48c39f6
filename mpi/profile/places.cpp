#include "mpi/profile/places.hpp"

#include <optional>

#include "mpi/base/symbols.hpp"
#include "mpi/profile/elf_file.hpp"

namespace skua::profile {

PlaceNames name_places(const Costs& sites) {
  struct Binary {
    std::map<std::uint64_t, std::string> functions;
    // Nothing for a module that only other ranks have loaded.
    std::optional<std::uintptr_t> base;
    bool has_lines = false;
  };
  std::map<std::string, Binary> binaries;
  for (const auto& [site, cost] : sites) binaries[site.module].functions[site.number] = "";
  for (const Module& loaded : Module::all()) {
    if (const auto found = binaries.find(loaded.path()); found != binaries.end())
      found->second.base = loaded.base;
  }
  for (auto& [path, binary] : binaries) {
    const ElfFile file(path);
    file.name_functions(binary.functions);
    binary.has_lines = file.has_section(".debug_line");
  }

  PlaceNames names;
  for (const auto& [site, cost] : sites) {
    Binary& binary = binaries[site.module];
    std::string& name = names[site];
    if (site.module.empty()) {
      name = "other places";
    } else if (binary.has_lines && binary.base) {
      name = Symbols::shared().place_of(*binary.base + site.number);
    } else {
      name = place_in(site.module, site.number);
    }
    if (const std::string& function = binary.functions[site.number]; !function.empty())
      name += " in " + demangled(function);
  }
  return names;
}

}  // namespace skua::profile
