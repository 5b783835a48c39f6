// Device buffers must give the same bytes as host buffers, by the path that is meant for them.

#include "mpi/datatype/constructors.hpp"
#include "mpi/datatype/reducer.hpp"
#include "mpi/datatype/runs.hpp"
#include "tests/unit/accelerator/device_fixture.hpp"

namespace skua {
namespace {

const Datatype& doubles() { return Datatype::predefined(PredefinedType::mpi_double); }

// The same random elements in host and in device memory.
struct Twins {
  Twins(const Datatype& type, Count count, unsigned seed, test_device::Placement placement = {})
      : span(footprint(type, count)),
        host_bytes(random_bytes(span.bytes, seed)),
        device_bytes(host_bytes, placement),
        host(Buffer::of(Buffer::displace(host_bytes.data(), -span.offset), count, type)),
        device{Buffer::displace(device_bytes.data(), -span.offset), count, &type, &device_bytes.device()} {}

  bool agree() const { return device_bytes.contents() == host_bytes; }

  void check_packing(std::size_t offset, std::size_t bytes) const {
    Bytes expected(bytes);
    Bytes packed(bytes);
    pack(host, offset, expected);
    pack(device, offset, packed);
    EXPECT_TRUE(packed == expected);

    packed = random_bytes(bytes, 99);
    unpack(host, offset, packed);
    unpack(device, offset, packed);
    EXPECT_TRUE(agree());
  }
  void check_packing() const { check_packing(0, host.bytes()); }

  Footprint span;
  Bytes host_bytes;
  DeviceBytes device_bytes;
  Buffer host;
  Buffer device;
};

// No two of its bytes overlap, so it can be received into.
Ref<Datatype> random_type(std::minstd_rand& random, int depth) {
  const auto up_to = [&](Count high) { return static_cast<Count>(random() % high) + 1; };
  if (depth == 0) return make_contiguous(Count{1} << random() % 5, Datatype::byte());
  const Ref<Datatype> old = random_type(random, depth - 1);
  const Count block = up_to(3);
  const Count stride = block + up_to(3) - 1;
  const Count places[] = {stride + 4, 0, 2 * stride + 9};
  const Count lengths[] = {block, up_to(4), up_to(2)};
  switch (random() % 3) {
    case 0: return make_vector(up_to(9), block, stride, *old);
    case 1: return make_vector(up_to(9), block, -stride, *old);
    default: return make_indexed(lengths, places, *old);
  }
}

Ref<Datatype> scattered_doubles(Count blocks) {
  std::vector<Count> places(blocks);
  for (Count i = 0; i < blocks; ++i) places[i] = 5 * i + i * i % 7 % 4;
  return make_indexed_block(1, places, doubles());
}

using DeviceBuffers = DeviceTest;

TEST_F(DeviceBuffers, RandomTypesAndRangesMatchTheHost) {
  std::minstd_rand random(1);
  for (unsigned round = 1; round < 300; ++round) {
    SCOPED_TRACE(round);
    set_parameter("device_row_limit", round % 2 == 0 ? "0" : "1000");
    const Ref<Datatype> type = random_type(random, static_cast<int>(round % 4));
    const Twins twins(*type, static_cast<Count>(random() % 3 + 1), round);
    const std::size_t offset = random() % twins.host.bytes();
    twins.check_packing();
    twins.check_packing(offset, random() % (twins.host.bytes() - offset + 1));
  }
}

TEST_F(DeviceBuffers, CopiesBetweenAnyLayoutsAndMemoryKindsMatchTheHost) {
  std::minstd_rand random(2);
  for (unsigned round = 1; round < 200; ++round) {
    SCOPED_TRACE(round);
    const Ref<Datatype> from_type = random_type(random, static_cast<int>(random() % 3));
    const Ref<Datatype> to_type = random_type(random, static_cast<int>(random() % 3));
    const Twins from(*from_type, 5, round);
    const Twins to(*to_type, 5, round + 1000, {.device = round % 4 == 0 ? 1 : 0});
    const std::size_t bytes = std::min(from.host.bytes(), to.host.bytes());
    const bool downloads = round % 4 == 1;
    copy(downloads ? from.device : from.host, to.host, bytes);
    copy(round % 4 == 2 || downloads ? from.host : from.device, to.device, bytes);
    EXPECT_TRUE(to.agree());
  }
}

TEST_F(DeviceBuffers, SmallUploadsToASharedGpuAreTwoRowCopiesFromPinnedMemory) {
  for (const Count bytes : {2, 3, 8, 127, 128, 4097, 32767}) {
    const Twins twins(Datatype::byte(), bytes, 1);
    counters() = {};
    unpack(twins.device, 0, twins.host_bytes);
    EXPECT_EQ(counters().plain_copies, 0);
    EXPECT_EQ(counters().row_copies, 1 + bytes % 2);
    EXPECT_EQ(counters().pinned_bytes, counters().bytes_from_host);
    twins.check_packing();
  }
}

TEST_F(DeviceBuffers, UnderMpsUploadsArePlainAndPinningIsOptional) {
  controls().settings.is_time_sliced = false;
  controls().settings.refuses_pinning = true;
  Twins(doubles(), 8, 1).check_packing();
  EXPECT_EQ(counters().row_copies, 0);
  EXPECT_EQ(counters().pinned_bytes, 0);
}

TEST_F(DeviceBuffers, AStridedTypeTakesOneCopy) {
  Twins(*make_vector(25000, 1, 2, doubles()), 1, 1).check_packing();
  EXPECT_EQ(counters().row_copies, 2);
  EXPECT_EQ(counters().plain_copies + counters().pack_kernels, 0);
}

TEST_F(DeviceBuffers, ManyShortRowsTakeOneKernel) {
  Twins(*make_vector(40000, 1, 2, doubles()), 1, 1).check_packing();
  EXPECT_EQ(counters().pack_kernels, 2);
  EXPECT_EQ(counters().plain_copies + counters().row_copies, 2);
}

TEST_F(DeviceBuffers, AListOfBlocksTakesOneKernel) {
  Twins(*scattered_doubles(5000), 1, 1).check_packing();
  EXPECT_EQ(counters().pack_kernels, 2);
  EXPECT_LE(counters().plain_copies + counters().row_copies, 4);
}

TEST_F(DeviceBuffers, MoreThanOneKernelCanTakeIsSplit) {
  Twins(*scattered_doubles(200000), 1, 1).check_packing();
  const Ref<Datatype> backwards = make_vector(45, 12345, -12346, doubles());
  const Twins from(*backwards, 1, 1);
  const Twins to(*backwards, 1, 2);
  from.check_packing();
  copy(from.host, to.host, to.host.bytes());
  copy(from.device, to.device, to.host.bytes());
  EXPECT_TRUE(to.agree());
}

TEST_F(DeviceBuffers, RowsMayLieInDifferentAllocations) {
  const DeviceBytes first(Bytes(8, std::byte{1}));
  const DeviceBytes second(Bytes(8, std::byte{2}));
  const Ref<Datatype> both = make_hvector(2, 1, second.data() - first.data(), doubles());
  Bytes packed(16);
  pack(Buffer::of(first.data(), 1, *both), 0, packed);
  EXPECT_EQ(packed[7], std::byte{1});
  EXPECT_EQ(packed[8], std::byte{2});
}

TEST_F(DeviceBuffers, AFullDeviceStillMovesEveryLayout) {
  for (const Ref<Datatype>& type : {scattered_doubles(100), make_vector(100, 1, -2, doubles())}) {
    const Twins from(*type, 1, 1);
    const Twins to(*type, 1, 2);
    controls().settings.memory_limit = controls().usage.allocated_bytes;
    from.check_packing();
    copy(from.host, to.host, to.host.bytes());
    copy(from.device, to.device, to.host.bytes());
    EXPECT_TRUE(to.agree());
    EXPECT_EQ(counters().pack_kernels, 0);
    controls().settings = {};
  }
}

TEST_F(DeviceBuffers, EveryPredefinedReductionHasTheBitsOfTheHost) {
  for (HandleIndex index = 1; index < predefined_type_count; ++index) {
    const Datatype& type = Datatype::predefined(static_cast<PredefinedType>(index));
    for (auto kind = Operator::sum; kind <= Operator::maxloc; kind = Operator(static_cast<int>(kind) + 1)) {
      if (!type.supports(kind) || is_host_only(type.primitive())) continue;
      SCOPED_TRACE(type.name() + " " + std::string(Op::predefined(kind).name()));
      const Twins in(type, 71, index);
      const Twins inout(type, 71, index + 1000);
      // The second slice is not aligned for wide loads.
      for (const Count first : {0, 1}) {
        counters() = {};
        reduce_local(in.host.slice(first, 70), inout.host.slice(first, 70), Op::predefined(kind));
        reduce_local(in.device.slice(first, 70), inout.device.slice(first, 70), Op::predefined(kind));
        EXPECT_TRUE(inout.agree());
        EXPECT_EQ(counters().reduce_kernels, 1);
      }
    }
  }
}

TEST_F(DeviceBuffers, OtherReductionsAreStaged) {
  const Ref<Op> subtract = make_ref<Op>(
      [](void* in, void* inout, Count count, const Datatype&) {
        for (Count i = 0; i < count; ++i) static_cast<unsigned*>(inout)[i] -= static_cast<unsigned*>(in)[i];
      },
      false);
  const Datatype& type = Datatype::predefined(PredefinedType::mpi_unsigned);
  const Twins in(type, 1000, 1);
  const Twins inout(type, 1000, 2);
  reduce_local(in.host, inout.host, *subtract);
  reduce_local(in.device, inout.device, *subtract);
  reduce_local(in.device, inout.host, Op::predefined(Operator::sum));
  reduce_local(in.host, inout.device, Op::predefined(Operator::sum));
  EXPECT_TRUE(inout.agree());
  EXPECT_EQ(counters().reduce_kernels, 0);
}

}  // namespace
}  // namespace skua
