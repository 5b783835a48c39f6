#include "accelerator/gpu/engine.hpp"

#include <algorithm>
#include <bit>

#include "mpi/base/units.hpp"

// kernels.cu, as the vendor's compiler made it.
asm(".pushsection .rodata\n.balign 16\n.hidden skua_kernel_image\n.globl skua_kernel_image\n"
    "skua_kernel_image: .incbin \"" SKUA_KERNEL_IMAGE "\"\n.popsection");
extern "C" [[gnu::visibility("hidden")]] const std::byte skua_kernel_image[];

namespace skua::accelerator {

using vendor::address_of;
using vendor::pointer_to;
using vendor::success;

namespace {
thread_local vendor::Result last_result = success;
}

const char* GpuEngine::failure() const noexcept { return vendor::describe(last_result); }

// Leaves the thread's current context as it was. Our calls are no part of a graph that the program may be
// capturing on another stream, and in relaxed mode they do not spoil it.
template <class Call>
Status GpuEngine::in_context(Call call) {
  last_result = api_.push_context(context_);
  if (last_result == success) {
    vendor::CaptureMode mode = vendor::capture_relaxed;
    api_.exchange_capture_mode(&mode);
    last_result = call();
    api_.exchange_capture_mode(&mode);
    vendor::Context ours = nullptr;
    api_.pop_context(&ours);
  }
  if (last_result == success) return Status::ok;
  return last_result == vendor::out_of_memory ? Status::out_of_memory : Status::failed;
}

Status GpuEngine::start() {
  return in_context([&] {
    int least = 0;
    int greatest = 0;
    vendor::Result result = vendor::describe_gpu(facts_);
    if (result == success) result = api_.stream_priorities(&least, &greatest);
    return result == success ? api_.create_stream(&stream_, vendor::stream_non_blocking, greatest) : result;
  });
}

// A device that was reset has a context with the old handle and a new id.
bool GpuEngine::is_alive() const noexcept {
  ContextId id = 0;
  return api_.context_id(context_, &id) == success && id == context_id_;
}

Status GpuEngine::allocate(std::size_t bytes, std::byte*& memory) noexcept {
  vendor::Address address{};
  const Status status = in_context([&] { return api_.allocate(&address, bytes); });
  memory = pointer_to(address);
  return status;
}

Status GpuEngine::release(std::byte* memory) noexcept {
  return in_context([&] { return api_.release(address_of(memory)); });
}

Status GpuEngine::pin(std::byte* memory, std::size_t bytes) noexcept {
  return in_context([&] { return api_.pin(memory, bytes, vendor::pin_for_all_contexts); });
}

Status GpuEngine::unpin(std::byte* memory) noexcept {
  return in_context([&] { return api_.unpin(memory); });
}

Status GpuEngine::find_exportable(const std::byte* address, Allocation& allocation) noexcept {
  return in_context([&] { return vendor::find_exportable(address_of(address), allocation); });
}

Status GpuEngine::export_memory(const Allocation& allocation, ExportHandle& handle) noexcept {
  vendor::IpcHandle made{};
  const Status status = in_context([&] { return api_.export_memory(&made, address_of(allocation.base)); });
  handle = std::bit_cast<ExportHandle>(made);
  return status;
}

Status GpuEngine::import_memory(const ExportHandle& handle, std::byte*& base) noexcept {
  vendor::Address address{};
  const Status status = in_context([&] {
    return api_.import_memory(&address, std::bit_cast<vendor::IpcHandle>(handle),
                              vendor::import_with_peer_access);
  });
  base = pointer_to(address);
  return status;
}

Status GpuEngine::close_import(std::byte* base) noexcept {
  return in_context([&] { return api_.close_import(address_of(base)); });
}

Status GpuEngine::copy(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  return in_context([&] { return api_.copy(address_of(to), address_of(from), bytes, stream_); });
}

Status GpuEngine::copy_rows(const Rows& rows) noexcept {
  return in_context([&] { return vendor::copy_rows(rows, stream_); });
}

Status GpuEngine::load_kernels() noexcept {
  if (reduce_kernel_ != nullptr) return Status::ok;
  return in_context([&] {
    vendor::Result result = module_ != nullptr ? success : api_.load_module(&module_, skua_kernel_image);
    if (result == success) result = api_.find_kernel(&pack_kernel_, module_, "skua_pack");
    return result == success ? api_.find_kernel(&reduce_kernel_, module_, "skua_reduce") : result;
  });
}

Status GpuEngine::launch(const PackJob& job) noexcept {
  const Status status = load_kernels();
  return status == Status::ok ? launch(stream_, pack_kernel_, &job, job.bytes / job.word) : status;
}

Status GpuEngine::launch(const ReduceJob& job) noexcept {
  const Status status = load_kernels();
  return status == Status::ok ? launch(stream_, reduce_kernel_, &job, divide_up(job.bytes, 16)) : status;
}

// The kernels loop over their work, so any grid is right.
Status GpuEngine::launch(vendor::Stream stream, vendor::Function kernel, const void* job,
                         std::size_t threads) {
  constexpr unsigned block_threads = 256;
  const auto blocks =
      static_cast<unsigned>(std::clamp<std::size_t>(divide_up(threads, block_threads), 1, 4096));
  return in_context([&] {
    void* arguments[] = {const_cast<void*>(job)};
    return api_.launch(kernel, blocks, 1, 1, block_threads, 1, 1, 0, stream, arguments, nullptr);
  });
}

Status GpuEngine::wait() noexcept {
  return in_context([&] { return api_.wait_for_stream(stream_); });
}

Status GpuEngine::map(std::byte* memory, std::size_t bytes, std::byte*& mapped) noexcept {
  return in_context([&] {
    vendor::Result result = api_.pin(memory, bytes, vendor::pin_and_map);
    if (result != success) return result;
    vendor::Address address{};
    result = vendor::find_mapping(memory, address);
    if (result != success) static_cast<void>(api_.unpin(memory));
    mapped = pointer_to(address);
    return result;
  });
}

Status GpuEngine::is_capturing(StreamHandle stream, bool& answer) noexcept {
  return in_context([&] { return vendor::is_capturing(stream_of(stream), answer); });
}

Status GpuEngine::copy(StreamHandle stream, std::byte* to, const std::byte* from,
                       std::size_t bytes) noexcept {
  return in_context([&] { return api_.copy(address_of(to), address_of(from), bytes, stream_of(stream)); });
}

Status GpuEngine::launch(StreamHandle stream, const PackJob& job) noexcept {
  return launch(stream_of(stream), pack_kernel_, &job, job.bytes / job.word);
}

Status GpuEngine::write_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept {
  return in_context([&] { return vendor::write_word(stream_of(stream), address_of(word), value); });
}

Status GpuEngine::await_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept {
  return in_context([&] { return vendor::await_word(stream_of(stream), address_of(word), value); });
}

}  // namespace skua::accelerator
