// A process chooses its accelerator once, so each case here runs in a process of its own.

#include "accelerator/locate.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "accelerator/device.hpp"
#include "mpi/base/component.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/install.hpp"
#include "tests/accelerator/test_device.hpp"

namespace skua::accelerator {
namespace {

int host_variable = 0;

void run_alone(const char* accelerator, void (*checks)()) {
  const auto run = [&] {
    setenv("SKUA_ACCELERATOR", accelerator, 1);
    checks();
    std::_Exit(testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

// Loads an empty library of this name.
void* load_library(const std::string& name) {
  const std::string path = concat(testing::TempDir(), '/', name, '.', getpid());
  std::ofstream(path) << std::ifstream(install_prefix() + "/lib/skua/sentinels/1.so").rdbuf();
  void* library = dlopen(path.c_str(), RTLD_NOW);
  unlink(path.c_str());
  EXPECT_NE(library, nullptr);
  return library;
}

bool has_cuda_component() { return !installed_files("lib/skua/components/accelerator_cuda.so").empty(); }

TEST(Locate, HostOnlyProcessLoadsNoComponentAndStaysOnTheFastPath) {
  run_alone("auto", [] {
    EXPECT_EQ(locate(&host_variable), nullptr);
    EXPECT_TRUE(driver_watch.is_quiet());
    EXPECT_FALSE(is_library_loaded("accelerator_"));
    EXPECT_FALSE(is_library_loaded("libcuda"));
    EXPECT_FALSE(is_library_loaded("libamdhip64"));
  });
}

TEST(Locate, FastPathReturnsAfterOtherLibrariesComeAndGo) {
  run_alone("auto", [] {
    locate(&host_variable);
    void* library = load_library("libother.so");
    EXPECT_FALSE(driver_watch.is_quiet());
    EXPECT_EQ(locate(&host_variable), nullptr);
    EXPECT_TRUE(driver_watch.is_quiet());
    dlclose(library);
    EXPECT_FALSE(is_library_loaded("libother.so"));
    EXPECT_TRUE(driver_watch.is_quiet());
  });
}

template <int earlier_libraries>
void check_late_driver() {
  for (int i = 0; i < earlier_libraries; ++i) {
    locate(&host_variable);
    void* library = load_library(concat("libother", i, ".so"));
    if (i % 3 == 2) dlclose(library);
  }
  locate(&host_variable);
  EXPECT_FALSE(is_library_loaded("accelerator_cuda"));
  load_library("libcuda.so");
  EXPECT_EQ(locate(&host_variable), nullptr);
  EXPECT_TRUE(is_library_loaded("accelerator_cuda"));
}

TEST(Locate, NoticesADriverThatIsLoadedLate) {
  if (!has_cuda_component()) GTEST_SKIP() << "accelerator_cuda is not built";
  run_alone("auto", check_late_driver<0>);
  run_alone("auto", check_late_driver<3>);
  // More than there are sentinels.
  run_alone("auto", check_late_driver<30>);
}

TEST(Locate, NoneIgnoresTheDriver) {
  run_alone("none", [] {
    load_library("libcuda.so");
    EXPECT_EQ(locate(&host_variable), nullptr);
    EXPECT_TRUE(driver_watch.is_quiet());
    EXPECT_FALSE(is_supported("cuda"));
    EXPECT_FALSE(is_library_loaded("accelerator_"));
  });
}

TEST(Locate, UnknownNameIsAnErrorThatNamesIt) {
  run_alone("cudda", [] {
    try {
      locate(&host_variable);
      ADD_FAILURE();
    } catch (const Error& error) {
      EXPECT_NE(std::string_view(error.what()).find("'cudda'; it must be auto, none"), std::string::npos);
    }
  });
}

TEST(Locate, CudaIsSupportedExactlyWhereThereIsADriver) {
  if (!has_cuda_component()) GTEST_SKIP() << "accelerator_cuda is not built";
  run_alone("auto", [] {
    const bool supported = is_supported("cuda");
    EXPECT_TRUE(is_library_loaded("accelerator_cuda"));
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
    const auto get_version =
        reinterpret_cast<int (*)(int*)>(driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr);
    int version = 0;
    EXPECT_EQ(supported, get_version != nullptr && get_version(&version) == 0 && version >= 12000);
    EXPECT_EQ(load_component("accelerator_cuda").reason.starts_with("libcuda.so.1"), !supported);
  });
}

TEST(Locate, RocmIsLoadedAfterHipAndDeclinesWithoutAGpu) {
  if (installed_files("lib/skua/components/accelerator_rocm.so").empty() || access("/dev/kfd", F_OK) == 0) {
    GTEST_SKIP() << "needs accelerator_rocm and no AMD GPU";
  }
  run_alone("auto", [] {
    locate(&host_variable);
    EXPECT_FALSE(is_library_loaded("accelerator_rocm"));
    load_library("libamdhip64.so");
    EXPECT_EQ(locate(&host_variable), nullptr);
    EXPECT_TRUE(is_library_loaded("accelerator_rocm"));
    EXPECT_FALSE(is_library_loaded("accelerator_cuda"));
    EXPECT_EQ(locate(&host_variable), nullptr);
    EXPECT_TRUE(driver_watch.is_quiet());
    EXPECT_FALSE(is_supported("rocm"));
    // It gets this far only if HIP has every function that it needs.
    EXPECT_EQ(load_component("accelerator_rocm").reason, "no AMD GPU: /dev/kfd is missing or not allowed");
  });
}

TEST(Locate, TellsDevicesApartAndFromTheHost) {
  run_alone("test", [] {
    auto* first = static_cast<char*>(test_device::controls().allocate(100, {.device = 0}));
    void* second = test_device::controls().allocate(100, {.device = 1});
    EXPECT_EQ(locate(&host_variable), nullptr);
    EXPECT_NE(locate(first), nullptr);
    EXPECT_EQ(locate(first + 99), locate(first));
    EXPECT_NE(locate(second), locate(first));
  });
}

TEST(Locate, TheGpuMayBeChosenAfterHostBuffersWereUsed) {
  run_alone("test", [] {
    EXPECT_EQ(locate(&host_variable), nullptr);
    Device* const device = locate(test_device::controls().allocate(100, {.device = 1}));
    ASSERT_NE(device, nullptr);
    EXPECT_EQ(device->gpu(), GpuId{std::byte{1}});
  });
}

TEST(TestAccelerator, MemoryFaultsWhenTheCpuTouchesIt) {
  EXPECT_DEATH(*static_cast<volatile char*>(test_device::controls().allocate(1, {})) = 1, "");
}

}  // namespace
}  // namespace skua::accelerator
