#include "accelerator/locate.hpp"

#include <mutex>

#include "accelerator/device.hpp"
#include "accelerator/survey.hpp"
#include "mpi/base/component.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"

namespace skua::accelerator {
namespace {

struct Vendor {
  std::string_view name;
  // A process can have this vendor's memory only once it has loaded this library.
  std::string_view driver_library;
};
constexpr Vendor vendors[] = {{"cuda", "libcuda.so"}, {"rocm", "libamdhip64.so"}};

std::mutex loading;
std::atomic<Driver*> loaded_driver = nullptr;

LoadedComponent load(std::string_view vendor) { return load_component(concat("accelerator_", vendor)); }

Driver* load_chosen(const std::string& vendor) {
  const LoadedComponent component = load(vendor);
  if (component.interface == nullptr) {
    fail(ErrorClass::other, "the parameter accelerator is '", vendor,
         "'; it must be auto, none or a component that loads, and ", component.reason);
  }
  return component.as<Driver>();
}

bool load_for_present_driver() {
  for (const Vendor& vendor : vendors) {
    if (!is_library_loaded(vendor.driver_library)) continue;
    loaded_driver = load(vendor.name).as<Driver>();
    if (loaded_driver != nullptr) return true;
  }
  return false;
}

[[gnu::cold]] Driver* look_for_driver() {
  if (!driver_watch.has_news()) return nullptr;
  const std::lock_guard guard(loading);
  if (loaded_driver != nullptr || !driver_watch.has_news()) return loaded_driver;
  const std::string& choice = *parameters().accelerator;
  if (choice == "none") {
    driver_watch.stop();
  } else if (choice == "auto") {
    driver_watch.restart(load_for_present_driver);
  } else {
    loaded_driver = load_chosen(choice);
  }
  return loaded_driver;
}

}  // namespace

constinit LibraryWatch driver_watch;

Driver* find_driver() {
  Driver* driver = loaded_driver.load(std::memory_order_acquire);
  return driver != nullptr ? driver : look_for_driver();
}

Device* locate_with_driver(const void* address) {
  Driver* driver = find_driver();
  if (driver == nullptr) return nullptr;

  Engine* engine = nullptr;
  if (driver->classify(address, engine) != Status::ok) {
    fail(ErrorClass::buffer, "cannot use the device buffer at ", address, ": ", driver->failure());
  }
  return engine != nullptr ? &Device::of(*engine) : nullptr;
}

bool is_supported(std::string_view vendor) {
  const std::string& choice = *parameters().accelerator;
  return (choice == "auto" || choice == vendor) && load(vendor).interface != nullptr;
}

Survey survey_gpus() {
  const std::string& choice = *parameters().accelerator;
  if (choice == "none") fail(ErrorClass::other, "found no GPU: the parameter accelerator is none");
  std::vector<std::string> names = {choice};
  if (choice == "auto") {
    names.clear();
    for (const Vendor& vendor : vendors) names.emplace_back(vendor.name);
  }
  std::string reasons;
  for (const std::string& name : names) {
    LoadedComponent component = load(name);
    if (auto* driver = component.as<Driver>()) {
      Survey survey{.vendor = name};
      const bool works = driver->survey(survey.gpus) == Status::ok;
      if (works && !survey.gpus.empty()) return survey;
      component.reason = works ? "none is visible" : driver->failure();
    }
    reasons += concat(reasons.empty() ? "" : "; ", name, ": ", component.reason);
  }
  fail(ErrorClass::other, "found no GPU (", reasons, ')');
}

}  // namespace skua::accelerator
