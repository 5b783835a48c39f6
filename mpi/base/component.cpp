#include "mpi/base/component.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include "mpi/base/install.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/text.hpp"

namespace skua {
namespace {

constexpr std::string_view component_folder = "lib/skua/components/";
constexpr std::string_view component_suffix = ".so";

constexpr ComponentHost host = {
    .parameter_number = [](const char* name) -> std::int64_t {
      const AnyParameter* parameter = find_parameter(parameters().registry, name);
      return parameter == nullptr ? 0 : parameter->number();
    },
    .parameter_text = [](const char* name) -> const char* {
      const AnyParameter* parameter = find_parameter(parameters().registry, name);
      return parameter == nullptr ? nullptr : parameter->text().c_str();
    },
};

}  // namespace

LoadedComponent load_component(std::string_view name) {
  // A bad setting throws here, and not from inside the component.
  parameters();

  const std::string path = concat(install_prefix(), '/', component_folder, name, component_suffix);
  if (access(path.c_str(), F_OK) != 0) return {.reason = path + " is not installed"};
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {.reason = dlerror()};
  const auto entry = reinterpret_cast<decltype(&skua_component_v1)>(dlsym(library, "skua_component_v1"));
  if (entry == nullptr) return {.reason = path + " is not a component of this version of Skua"};

  const ComponentOffer offer = entry(&host);
  if (offer.interface != nullptr) return {.interface = offer.interface};
  return {.reason = offer.reason != nullptr ? offer.reason : "it gave no reason"};
}

std::vector<std::string> component_names() {
  std::vector<std::string> names = installed_files(concat(component_folder, '*', component_suffix));
  for (std::string& name : names) {
    name.erase(0, name.rfind('/') + 1);
    name.resize(name.size() - component_suffix.size());
  }
  return names;
}

}  // namespace skua
