#include "accelerator/program_stream.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "accelerator/queue.hpp"
#include "mpi/base/error.hpp"

namespace skua::accelerator {
namespace {

constinit std::mutex opening;
std::vector<ProgramStream*>& all_streams = *new std::vector<ProgramStream*>;

Device& owner_of(std::string_view type, StreamHandle handle) {
  Driver* driver = find_driver();
  if (driver == nullptr) {
    fail(ErrorClass::info_value, "a ", type, " is of no use: no GPU component is loaded; see skua-info");
  }
  if (type != driver->stream_type()) {
    fail(ErrorClass::info_value, "the stream's type is '", type, "'; it must be ", driver->stream_type());
  }
  Engine* engine = nullptr;
  if (driver->find_owner(handle, engine) != Status::ok) {
    fail(ErrorClass::info_value, "cannot use the ", type, ": ", driver->failure());
  }
  return Device::of(*engine);
}

}  // namespace

ProgramStream::ProgramStream(Device& device) : device_(device), engine_(device.engine_) {
  {
    // What the library's own queue could not get once a stream is held.
    Queue queue(device);
    device.check(engine_.load_kernels(), "load the kernels");
    queue.device_stage();
  }
  word_block_ = allocate(sizeof(Words));
  words_ = new (word_block_.address) Words{};
}

ProgramStream& ProgramStream::open(std::string_view type, StreamHandle handle) {
  Device& device = owner_of(type, handle);
  const std::lock_guard guard(opening);
  const auto unused = std::ranges::find_if(all_streams, [&](const ProgramStream* stream) {
    return !stream->is_open_ && &stream->device_ == &device && stream->is_idle();
  });
  ProgramStream& stream =
      unused != all_streams.end() ? **unused : *all_streams.emplace_back(new ProgramStream(device));
  stream.handle_ = handle;
  stream.is_open_ = true;
  return stream;
}

void ProgramStream::release_all() {
  const std::lock_guard guard(opening);
  for (ProgramStream* stream : all_streams) {
    while (!stream->is_idle() && stream->is_alive()) std::this_thread::yield();
    for (const Spare& spare : std::exchange(stream->spare_, {})) {
      if (stream->is_alive()) stream->engine_.unpin(spare.block.address);
      std::free(spare.block.address);
    }
  }
}

void ProgramStream::check_not_capturing() const {
  bool is_capturing = false;
  device_.check(engine_.is_capturing(handle_, is_capturing), "use the stream");
  if (is_capturing) {
    fail(ErrorClass::unsupported_operation,
         "the stream is being captured, and a graph cannot hold MPI calls");
  }
}

// The memory is ours and not the driver's, so that it outlives a reset of the device.
PinnedBlock ProgramStream::allocate(std::size_t bytes) {
  PinnedBlock block{.bytes = std::bit_ceil(std::max(bytes, largest_page))};
  block.address = allocate_host_pages(block.bytes);
  const Status status = engine_.map(block.address, block.bytes, block.mapped);
  if (status != Status::ok) std::free(block.address);
  device_.check(status, "pin host memory for a stream");
  return block;
}

PinnedBlock ProgramStream::take(std::size_t bytes, FirstUse use) {
  auto best = spare_.end();
  for (auto spare = spare_.begin(); spare != spare_.end(); ++spare) {
    const bool is_free = use == FirstUse::in_stream_order || has_reached(spare->unused_from);
    if (!is_free || spare->block.bytes < bytes) continue;
    if (best == spare_.end() || spare->block.bytes < best->block.bytes) best = spare;
  }
  if (best == spare_.end()) return allocate(bytes);
  const PinnedBlock block = best->block;
  spare_.erase(best);
  return block;
}

void ProgramStream::copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  device_.check(engine_.copy(handle_, to, from, bytes), "copy on the stream");
}

void ProgramStream::launch(const PackJob& job) {
  device_.check(engine_.launch(handle_, job), "start the packing kernel on the stream");
}

ProgramStream::Point ProgramStream::add_point() {
  device_.check(engine_.write_word(handle_, word_block_.mapped + offsetof(Words, reached), last_point_ + 1),
                "have the stream signal");
  return ++last_point_;
}

void ProgramStream::hold(Point point) {
  device_.check(engine_.await_word(handle_, word_block_.mapped + offsetof(Words, released), point),
                "have the stream wait");
}

}  // namespace skua::accelerator
