// An accelerator without hardware. It is stricter than a GPU: work takes effect only at wait(), and an access
// outside an allocation is an error. So is a call that may wait for all streams while one of them is held.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include "accelerator/kernels.hpp"
#include "mpi/base/component.hpp"
#include "tests/accelerator/test_memory.hpp"
#include "tests/accelerator/test_stream.hpp"

namespace skua::test_device {
namespace {

using namespace accelerator;
using Lock = std::lock_guard<std::mutex>;

// What all engines share.
struct Machine {
  explicit Machine(Controls& controls) : controls(controls), memory(controls) {}

  // Host memory stands for itself.
  std::byte* resolve(const std::byte* address, std::size_t bytes) const {
    return memory.covers(address) ? memory.resolve(address, bytes) : const_cast<std::byte*>(address);
  }
  bool is_pinned(const std::byte* address, std::size_t bytes) const {
    const auto after = pinned.upper_bound(address);
    return after != pinned.begin() && address + bytes <= std::prev(after)->second;
  }

  void check_no_stream_is_held(const char* call) {
    if (std::ranges::none_of(streams, &TestStream::is_held)) return;
    std::fprintf(stderr, "test accelerator: %s would wait for a held stream\n", call);
    std::abort();
  }
  void add_pinned(const std::byte* start, std::size_t bytes) {
    pinned[start] = start + bytes;
    controls.usage.pinned_bytes += bytes;
  }

  Controls& controls;
  std::list<TestStream> streams;
  std::mutex mutex;
  TestMemory memory;
  // From start to end.
  std::map<const std::byte*, const std::byte*> pinned;
};

TestStream& stream_at(StreamHandle handle) { return *reinterpret_cast<TestStream*>(handle); }

template <class Job>
void run_threads(const Job& job) {
  constexpr std::size_t threads = 3;
  for (std::size_t index = 0; index < threads; ++index) kernels::run(job, {index, threads});
}

class TestEngine final : public Engine {
 public:
  TestEngine(Machine& machine, int number)
      : machine_(machine), counters_(machine.controls.counters), number_(number) {}

  void destroy() { is_alive_ = false; }

  GpuId gpu() const noexcept override { return {std::byte(machine_.controls.settings.gpu + number_)}; }
  GpuNumber number() const noexcept override {
    return {machine_.controls.settings.poses_as_cuda ? MemoryKind::cuda : MemoryKind::other, number_};
  }
  bool is_time_sliced() const noexcept override { return machine_.controls.settings.is_time_sliced; }
  bool is_alive() const noexcept override { return is_alive_; }
  const char* failure() const noexcept override { return failure_; }

  Status allocate(std::size_t bytes, std::byte*& memory) noexcept override {
    const Lock lock = enter();
    machine_.check_no_stream_is_held("allocate");
    memory = machine_.memory.allocate(bytes, {.device = number_});
    return memory != nullptr ? Status::ok : refuse("out of memory", Status::out_of_memory);
  }
  Status release(std::byte* memory) noexcept override {
    const Lock lock = enter();
    machine_.check_no_stream_is_held("release");
    machine_.memory.release(memory);
    return Status::ok;
  }
  Status pin(std::byte* memory, std::size_t bytes) noexcept override {
    const Lock lock = enter();
    if (machine_.controls.settings.refuses_pinning) return refuse("pinning is refused");
    machine_.check_no_stream_is_held("pin");
    machine_.add_pinned(memory, bytes);
    return Status::ok;
  }
  Status unpin(std::byte* memory) noexcept override {
    const Lock lock = enter();
    machine_.check_no_stream_is_held("unpin");
    const auto range = machine_.pinned.extract(memory);
    if (!range) return refuse("not pinned");
    machine_.controls.usage.pinned_bytes -= range.mapped() - memory;
    return Status::ok;
  }

  Status find_exportable(const std::byte* address, Allocation& allocation) noexcept override {
    const Lock lock = enter();
    const TestMemory::Block* block = machine_.memory.find(address);
    if (block == nullptr || !block->placement.exportable) return refuse("not exportable");
    allocation = block->allocation;
    return Status::ok;
  }
  Status export_memory(const Allocation& allocation, ExportHandle& handle) noexcept override {
    const Lock lock = enter();
    handle = machine_.memory.export_block(*machine_.memory.find(allocation.base));
    return Status::ok;
  }
  Status import_memory(const ExportHandle& handle, std::byte*& base) noexcept override {
    const Lock lock = enter();
    base =
        machine_.controls.settings.refuses_imports ? nullptr : machine_.memory.import_block(handle, number_);
    if (base == nullptr) return refuse("cannot be imported");
    ++counters_.imports;
    return Status::ok;
  }
  Status close_import(std::byte* base) noexcept override { return release(base); }

  Status copy(std::byte* to, const std::byte* from, std::size_t bytes) noexcept override {
    const Lock lock = enter();
    ++counters_.plain_copies;
    return queue_rows({to, bytes, from, bytes, bytes, 1});
  }
  Status copy_rows(const Rows& rows) noexcept override {
    const Lock lock = enter();
    ++counters_.row_copies;
    const auto [narrow, wide] = std::minmax(rows.to_pitch, rows.from_pitch);
    return narrow < rows.width || wide > Rows::max_pitch ? refuse("bad pitch") : queue_rows(rows);
  }
  Status launch(const PackJob& job) noexcept override {
    const Lock lock = enter();
    ++counters_.pack_kernels;
    queue_.emplace_back([this, job] { return run(job); });
    return Status::ok;
  }
  Status launch(const ReduceJob& job) noexcept override {
    const Lock lock = enter();
    ++counters_.reduce_kernels;
    queue_.emplace_back([this, job] { return run(job); });
    return Status::ok;
  }
  Status wait() noexcept override {
    const Lock lock = enter();
    ++counters_.waits;
    const bool done = std::all_of(queue_.begin(), queue_.end(), [](const auto& step) { return step(); });
    queue_.clear();
    return done ? Status::ok : refuse("a kernel used an illegal address");
  }
  Status load_kernels() noexcept override { return Status::ok; }

  Status map(std::byte* memory, std::size_t bytes, std::byte*& mapped) noexcept override {
    const Lock lock = enter();
    if (machine_.controls.settings.refuses_pinning)
      return refuse("pinning is refused", Status::out_of_memory);
    machine_.add_pinned(memory, bytes);
    mapped = memory;
    return Status::ok;
  }
  Status is_capturing(StreamHandle /*stream*/, bool& answer) noexcept override {
    answer = machine_.controls.settings.is_capturing;
    return Status::ok;
  }
  Status copy(StreamHandle stream, std::byte* to, const std::byte* from,
              std::size_t bytes) noexcept override {
    return transfer_on(stream, [=, this] {
      std::byte* target = machine_.resolve(to, bytes);
      const std::byte* source = machine_.resolve(from, bytes);
      const bool is_pinned = machine_.is_pinned(to, bytes) || machine_.is_pinned(from, bytes);
      return is_pinned && target != nullptr && source != nullptr &&
             std::memcpy(target, source, bytes) == target;
    });
  }
  Status launch(StreamHandle stream, const PackJob& job) noexcept override {
    return transfer_on(stream, [this, job] { return run(job); });
  }
  Status write_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept override {
    stream_at(stream).add([=] { std::atomic_ref(*reinterpret_cast<std::uint32_t*>(word)) = value; });
    return Status::ok;
  }
  Status await_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept override {
    stream_at(stream).await_word(word, value);
    return Status::ok;
  }

 private:
  Lock enter() const {
    if (!is_alive_) std::abort();
    return Lock(machine_.mutex);
  }

  Status refuse(const char* reason, Status status = Status::failed) {
    failure_ = reason;
    return status;
  }

  Status transfer_on(StreamHandle stream, const std::function<bool()>& transfer) {
    stream_at(stream).add([this, transfer] {
      const Lock lock = enter();
      ++counters_.stream_transfers;
      if (!transfer()) std::abort();
    });
    return Status::ok;
  }

  Status queue_rows(Rows rows) {
    const std::size_t to_span = (rows.count - 1) * rows.to_pitch + rows.width;
    const std::size_t from_span = (rows.count - 1) * rows.from_pitch + rows.width;
    const std::size_t bytes = rows.count * rows.width;
    if (!machine_.memory.covers(rows.to)) {
      counters_.bytes_to_host += bytes;
    } else {
      (machine_.memory.covers(rows.from) ? counters_.bytes_on_device : counters_.bytes_from_host) += bytes;
    }
    if (machine_.is_pinned(rows.to, to_span) || machine_.is_pinned(rows.from, from_span)) {
      counters_.pinned_bytes += bytes;
    }

    rows.to = machine_.resolve(rows.to, to_span);
    rows.from = machine_.resolve(rows.from, from_span);
    if (rows.to == nullptr || rows.from == nullptr) return refuse("the copy leaves its allocation");
    queue_.emplace_back([rows] {
      for (std::size_t row = 0; row < rows.count; ++row) {
        std::memmove(rows.to + row * rows.to_pitch, rows.from + row * rows.from_pitch, rows.width);
      }
      return true;
    });
    return Status::ok;
  }

  // Turns a kernel's operand into its real address.
  template <class Byte>
  bool translate(Byte*& address, std::size_t bytes) const {
    if (machine_.is_pinned(address, bytes)) return true;
    const TestMemory::Block* block = machine_.memory.find(address);
    if (block == nullptr || block->placement.device != number_) return false;
    address = machine_.memory.resolve(address, bytes);
    return address != nullptr;
  }

  // The real addresses of different allocations keep no distance, so rows that span several are split up.
  bool translate(Piece piece, std::size_t end, std::vector<Piece>& translated) const {
    const auto last = static_cast<std::int64_t>((end - piece.start) / piece.block) - 1;
    const std::byte* last_row = piece.address + last * piece.stride;
    const bool is_whole = machine_.memory.find(piece.address) == machine_.memory.find(last_row);
    if (!translate(last_row, piece.block)) return false;
    for (; piece.start < end; piece.start += piece.block, piece.address += piece.stride) {
      if (!translate(translated.emplace_back(piece).address, piece.block)) return false;
      if (is_whole) break;
    }
    return true;
  }

  bool run(ReduceJob job) const {
    bool legal = true;
    for (int i = 0; i < job.input_count; ++i) legal &= translate(job.inputs[i], job.bytes);
    for (int i = 0; i < job.output_count; ++i) legal &= translate(job.outputs[i], job.bytes);
    if (legal) run_threads(job);
    return legal;
  }

  bool run(PackJob job) const {
    std::vector<Piece> pieces(job.piece_count, job.only_piece);
    if (job.pieces != nullptr) {
      const auto* table = reinterpret_cast<const std::byte*>(job.pieces);
      if (!translate(table, pieces.size() * sizeof(Piece))) return false;
      std::memcpy(pieces.data(), table, pieces.size() * sizeof(Piece));
    }
    std::vector<Piece> translated;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const std::size_t end = i + 1 < pieces.size() ? pieces[i + 1].start : job.bytes;
      if (!translate(pieces[i], end, translated)) return false;
    }
    if (!translate(job.packed, job.bytes)) return false;
    job.only_piece = translated.front();
    job.piece_count = translated.size();
    job.pieces = translated.size() > 1 ? translated.data() : nullptr;
    run_threads(job);
    return true;
  }

  Machine& machine_;
  Counters& counters_;
  int number_;
  bool is_alive_ = true;
  const char* failure_ = "";
  std::vector<std::function<bool()>> queue_;
};

class TestDriver final : public Driver, public Controls {
 public:
  TestDriver() { make_engines(); }

  Status classify(const void* address, Engine*& engine) noexcept override {
    engine = nullptr;
    if (!machine_.memory.covers(address)) return Status::ok;
    const Lock lock(machine_.mutex);
    const TestMemory::Block* block = machine_.memory.find(address);
    if (block == nullptr) return Status::failed;
    engine = &engines_[engines_.size() - device_count + block->placement.device];
    return Status::ok;
  }
  Status survey(std::vector<GpuSummary>& gpus) noexcept override {
    // Peer access goes one way only, so that there is a pair of each kind.
    gpus = {{"Test GPU", "0000:01:00.0", true, {true, true}},
            {"Test GPU", "0000:02:00.0", false, {false, true}}};
    return Status::ok;
  }
  const char* stream_type() const noexcept override { return "cudaStream_t"; }
  Status find_owner(StreamHandle stream, Engine*& engine) noexcept override {
    const Lock lock(machine_.mutex);
    engine = &engines_[engines_.size() - device_count];
    const auto is_it = [&](const TestStream& known) {
      return &known == reinterpret_cast<TestStream*>(stream);
    };
    return std::ranges::any_of(machine_.streams, is_it) ? Status::ok : Status::failed;
  }
  const char* failure() const noexcept override { return "nothing is allocated there"; }

  void* create_stream() override {
    const Lock lock(machine_.mutex);
    return &machine_.streams.emplace_back();
  }
  void destroy_stream(void* stream) override {
    synchronize(stream);
    const Lock lock(machine_.mutex);
    machine_.streams.remove_if([&](const TestStream& known) { return &known == stream; });
  }
  void enqueue(void* stream, void (*work)(void*), void* argument) override {
    static_cast<TestStream*>(stream)->add([=] { work(argument); });
  }
  void synchronize(void* stream) override { static_cast<TestStream*>(stream)->synchronize(); }

  void* allocate(std::size_t bytes, Placement placement) override {
    const Lock lock(machine_.mutex);
    return machine_.memory.allocate(bytes, placement);
  }
  void release(void* memory) override {
    const Lock lock(machine_.mutex);
    machine_.memory.release(memory);
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    const Lock lock(machine_.mutex);
    std::memcpy(machine_.resolve(static_cast<std::byte*>(to), bytes),
                machine_.resolve(static_cast<const std::byte*>(from), bytes), bytes);
  }
  void* resolve(const void* address, std::size_t bytes) override {
    const Lock lock(machine_.mutex);
    return machine_.resolve(static_cast<const std::byte*>(address), bytes);
  }
  void reset() override {
    const Lock lock(machine_.mutex);
    machine_.memory.release_all();
    machine_.pinned.clear();
    usage.pinned_bytes = 0;
    for (TestEngine& engine : engines_) engine.destroy();
    make_engines();
  }

 private:
  static constexpr int device_count = 2;

  void make_engines() {
    for (int number = 0; number < device_count; ++number) engines_.emplace_back(machine_, number);
  }

  Machine machine_{*this};
  std::deque<TestEngine> engines_;
};

TestDriver& driver() {
  static auto* const instance = new TestDriver;
  return *instance;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] Controls* skua_test_device_controls() { return &driver(); }

}  // namespace skua::test_device

skua::ComponentOffer skua::skua_component_v1(const ComponentHost* /*host*/) noexcept {
  return {.interface = static_cast<accelerator::Driver*>(&test_device::driver())};
}
