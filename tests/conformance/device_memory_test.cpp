// A GPU reports the memory of all its processes together, so run this with nothing else on it.

#include "mpi/base/units.hpp"
#include "tests/accelerator/test_device.hpp"
#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

TEST(DeviceMemory, StaysFlatOverAllocateSendFreeRounds) {
  // Large enough to be mapped, also by ranks that share a GPU.
  constexpr std::size_t size = 4 * MiB;
  const test_device::Memory kind = test_device::memory_for(world_rank());
  void* incoming = test_device::allocate(kind, size);
  const auto used_after = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      void* outgoing = test_device::allocate(kind, size);
      MPI_Sendrecv(outgoing, size, MPI_BYTE, next_rank(), 0, incoming, size, MPI_BYTE, previous_rank(), 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      test_device::release(kind, outgoing);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const std::size_t used = test_device::used_bytes();
    MPI_Barrier(MPI_COMM_WORLD);
    return used;
  };
  const std::size_t before = used_after(5);
  EXPECT_LE(used_after(test_device::is_simulated() ? 20 : 10000), before + 4 * size);
  test_device::release(kind, incoming);
}

}  // namespace
}  // namespace skua::test
