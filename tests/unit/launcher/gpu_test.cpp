#include <gtest/gtest.h>

#include "mpi/base/parsing.hpp"
#include "pmix/launcher/command_line.hpp"
#include "pmix/launcher/placement/gpus.hpp"
#include "tests/unit/error_message.hpp"

namespace skua::launcher {
namespace {

// two_sockets.xml has these four. The last is attached to socket 1 as a whole.
const std::string near_cpu_0 = "0000:10:00.0";
const std::string near_cpu_2 = "0000:20:00.0";
const std::string also_near_cpu_2 = "0000:20:00.1";
const std::string on_socket_1 = "0000:B0:00.0";

// What each rank's environment gains.
std::string bound(const std::string& options, const VisibleGpus& gpus) {
  const JobRequest request = parse_command_line(split(options + " app", " "));
  Topology processors = Topology::with_devices(TWO_SOCKETS);
  keep_to_allowed_cpus(processors, request.placement);
  JobPlan plan = place_ranks(request, lay_out(request, [](const Host&) { return 1; }), 0, processors);
  for (const AppRequest& app : request.apps) plan.apps.push_back({.environment = app.environment});
  bind_gpus(plan, request.gpu_binding, gpus, Topology::with_devices(TWO_SOCKETS));
  std::string text;
  for (const RankPlan& rank : plan.ranks) {
    for (const auto& [name, value] : rank.environment) text += concat(text.empty() ? name : "", ' ', value);
  }
  return text;
}

std::string own_gpus(const std::string& options, const std::vector<std::string>& bus_ids) {
  const std::string text = bound("--gpu-isolate " + options, {"cuda", bus_ids});
  return text.substr(text.find(' ') + 1);
}

TEST(GpuBinding, GivesTheNearestInTheDriversOrder) {
  EXPECT_EQ(own_gpus("-n 2", {near_cpu_0, on_socket_1}), "0 1");
  EXPECT_EQ(own_gpus("-n 2", {on_socket_1, near_cpu_0}), "1 0");
  EXPECT_EQ(own_gpus("-n 4", {on_socket_1, near_cpu_0}), "1 1 0 0");
  EXPECT_EQ(own_gpus("-n 1 -bind-to user:3", {near_cpu_0, on_socket_1, near_cpu_2}), "2");
  EXPECT_EQ(own_gpus("-n 1 --cpu-set 4-7", {near_cpu_0, on_socket_1}), "1");
}

TEST(GpuBinding, SpreadsRanksOverEquallyNearGpus) {
  EXPECT_EQ(own_gpus("-n 2 -bind-to user:2,3", {near_cpu_0, near_cpu_2, also_near_cpu_2}), "1 2");
  EXPECT_EQ(own_gpus("-n 5 --bind-to none", {on_socket_1, near_cpu_0, near_cpu_2}), "0 1 2 0 1");
  EXPECT_EQ(own_gpus("-n 3", {"0000:77:00.0", "unknown"}), "0 1 0");
}

TEST(GpuBinding, LeavesNoGpuIdleWhileAnotherIsShared) {
  EXPECT_EQ(own_gpus("-n 2 --bind-to core", {near_cpu_0, on_socket_1}), "0 1");
  // Rank 0 is as near to both, and so leaves the first to the rank that is nearer to it.
  EXPECT_EQ(own_gpus("-n 2 -bind-to user:1+2,0", {near_cpu_0, near_cpu_2}), "1 0");
}

TEST(GpuBinding, KeepsTheOtherGpusVisibleUnderTheirGivenNames) {
  const VisibleGpus gpus = {"cuda", {on_socket_1, near_cpu_0}};
  EXPECT_EQ(bound("--gpu-bind -n 2", gpus), "CUDA_VISIBLE_DEVICES 1,0 0,1");
  EXPECT_EQ(bound("--gpu-bind -n 2 -env CUDA_VISIBLE_DEVICES GPU-ab,6,-1,2", gpus),
            "CUDA_VISIBLE_DEVICES 6,GPU-ab GPU-ab,6");
}

TEST(GpuBinding, ReordersTheLastOfRocmsFilters) {
  const VisibleGpus gpus = {"rocm", {on_socket_1, near_cpu_0}};
  const std::string options = "--gpu-bind -n 2 -env ROCR_VISIBLE_DEVICES ";
  EXPECT_EQ(bound("--gpu-bind -n 2", gpus), "ROCR_VISIBLE_DEVICES 1,0 0,1");
  EXPECT_EQ(bound(options + "4,5", gpus), "ROCR_VISIBLE_DEVICES 5,4 4,5");
  EXPECT_EQ(bound(options + "4,5,6 -env HIP_VISIBLE_DEVICES 0,2", gpus), "HIP_VISIBLE_DEVICES 2,0 0,2");
}

TEST(GpuBinding, RefusesProgramsThatSeeDifferentGpus) {
  EXPECT_EQ(testing::error_message([] { own_gpus("-n 1 a : -env CUDA_VISIBLE_DEVICES 1", {near_cpu_0}); }),
            "to bind ranks to GPUs, all programs need the same CUDA_VISIBLE_DEVICES");
}

}  // namespace
}  // namespace skua::launcher
