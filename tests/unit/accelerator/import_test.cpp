#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <list>

#include "accelerator/queue.hpp"
#include "tests/unit/accelerator/device_fixture.hpp"

namespace skua::accelerator {
namespace {

constexpr std::size_t block_bytes = 64 * KiB;
constexpr std::size_t offset = 1000;

// A second process, which allocates and exports device memory when asked to.
class Exporter {
 public:
  Exporter() {
    int sockets[2];
    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets);
    child_ = fork();
    socket_ = sockets[child_ == 0 ? 0 : 1];
    close(sockets[child_ == 0 ? 1 : 0]);
    if (child_ == 0) serve();
  }
  ~Exporter() {
    close(socket_);
    waitpid(child_, nullptr, 0);
  }

  // The block holds random_bytes(block_bytes, seed).
  Export add_block(unsigned seed) const { return ask({seed, false}); }
  Export replace_last_block(unsigned seed) const { return ask({seed, true}); }

 private:
  struct Order {
    unsigned seed;
    bool frees_last;
  };

  Export ask(Order order) const {
    Export answer{};
    send(socket_, &order, sizeof order, 0);
    EXPECT_EQ(recv(socket_, &answer, sizeof answer, 0), sizeof answer);
    return answer;
  }

  [[noreturn]] void serve() const {
    controls().reset();
    std::list<DeviceBytes> blocks;
    for (Order order{}; recv(socket_, &order, sizeof order, 0) > 0;) {
      if (order.frees_last) blocks.pop_back();
      const DeviceBytes& block = blocks.emplace_back(random_bytes(block_bytes, order.seed));
      const Export answer = *block.device().export_range(block.data() + offset, block_bytes - offset);
      send(socket_, &answer, sizeof answer, 0);
    }
    std::_Exit(0);
  }

  pid_t child_;
  int socket_;
};

class Imports : public DeviceTest {
 protected:
  void expect_contents(const Export& source, unsigned seed) {
    const Mapping mapping(device_, source);
    ASSERT_NE(mapping.address(), nullptr);
    Bytes expected = random_bytes(block_bytes, seed);
    Bytes seen(expected.begin(), expected.begin() + offset);
    seen.resize(block_bytes);
    Queue queue(device_);
    queue.download(&seen[offset], DeviceRows::run(mapping.address(), block_bytes - offset));
    queue.wait();
    EXPECT_TRUE(seen == expected);
  }

  Exporter exporter_;
  Device& device_ = DeviceBytes(Bytes(1)).device();
};

TEST_F(Imports, AnAllocationIsOpenedOnce) {
  const Export source = exporter_.add_block(1);
  for (int round = 0; round < 5; ++round) expect_contents(source, 1);
  EXPECT_EQ(counters().imports, 1);
}

TEST_F(Imports, AReusedAddressShowsItsNewContentsAndMemoryStaysFlat) {
  const Export first = exporter_.add_block(1);
  for (unsigned seed = 2; seed < 100; ++seed) {
    const Export source = exporter_.replace_last_block(seed);
    ASSERT_EQ(source.allocation.base, first.allocation.base);
    expect_contents(source, seed);
    ASSERT_EQ(controls().usage.imported_bytes, block_bytes);
  }
}

TEST_F(Imports, TheCacheIsBoundedByBytesAndKeepsWhatIsInUse) {
  set_parameter("device_ipc_cache", std::to_string(3 * block_bytes));
  const Export held = exporter_.add_block(1);
  const Mapping mapping(device_, held);
  for (unsigned seed = 2; seed < 10; ++seed) expect_contents(exporter_.add_block(seed), seed);
  EXPECT_EQ(controls().usage.imported_bytes, 3 * block_bytes);
  expect_contents(held, 1);
  EXPECT_EQ(counters().imports, 9);
}

TEST_F(Imports, OnlyIdleMappingsAreReleased) {
  expect_contents(exporter_.add_block(1), 1);
  const Mapping in_use(device_, exporter_.add_block(2));
  set_parameter("device_ipc_idle_ms", "1000000");
  release_idle_mappings();
  EXPECT_EQ(controls().usage.imported_bytes, 2 * block_bytes);
  set_parameter("device_ipc_idle_ms", "0");
  release_idle_mappings();
  EXPECT_EQ(controls().usage.imported_bytes, block_bytes);
}

TEST_F(Imports, ARefusedImportGivesNoAddress) {
  controls().settings.refuses_imports = true;
  EXPECT_EQ(Mapping(device_, exporter_.add_block(1)).address(), nullptr);
}

TEST_F(Imports, AResetDeviceIsLeftAlone) {
  expect_contents(exporter_.add_block(1), 1);
  controls().reset();
  EXPECT_NE(&DeviceBytes(Bytes(1)).device(), &device_);
  // The fixture now releases the old device, and the test accelerator aborts if it is used.
}

TEST_F(Imports, SomeMemoryCannotBeExported) {
  const DeviceBytes managed(Bytes(100), {.exportable = false});
  const DeviceBytes plain(Bytes(100));
  EXPECT_FALSE(device_.export_range(managed.data(), 100));
  EXPECT_FALSE(device_.export_range(plain.data() + 1, 100));
  EXPECT_TRUE(device_.export_range(plain.data(), 100));
  set_parameter("device_ipc", "off");
  EXPECT_FALSE(device_.export_range(plain.data(), 100));
}

}  // namespace
}  // namespace skua::accelerator
