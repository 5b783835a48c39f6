#pragma once

#include "accelerator/gpu/vendor.hpp"

namespace skua::accelerator {

inline vendor::Stream stream_of(StreamHandle handle) { return reinterpret_cast<vendor::Stream>(handle); }

// An engine on a real GPU: one stream that waits for none of the program's.
class GpuEngine final : public Engine {
 public:
  using ContextId = unsigned long long;

  GpuEngine(const vendor::Api& api, vendor::Context context, ContextId context_id)
      : api_(api), context_(context), context_id_(context_id) {}

  // Must succeed before the engine is used.
  Status start();
  ContextId context_id() const { return context_id_; }

  GpuId gpu() const noexcept override { return facts_.id; }
  GpuNumber number() const noexcept override { return facts_.number; }
  bool is_time_sliced() const noexcept override { return facts_.is_time_sliced; }
  bool is_alive() const noexcept override;
  const char* failure() const noexcept override;

  Status allocate(std::size_t bytes, std::byte*& memory) noexcept override;
  Status release(std::byte* memory) noexcept override;
  Status pin(std::byte* memory, std::size_t bytes) noexcept override;
  Status unpin(std::byte* memory) noexcept override;

  Status find_exportable(const std::byte* address, Allocation& allocation) noexcept override;
  Status export_memory(const Allocation& allocation, ExportHandle& handle) noexcept override;
  Status import_memory(const ExportHandle& handle, std::byte*& base) noexcept override;
  Status close_import(std::byte* base) noexcept override;

  Status copy(std::byte* to, const std::byte* from, std::size_t bytes) noexcept override;
  Status copy_rows(const Rows& rows) noexcept override;
  Status launch(const PackJob& job) noexcept override;
  Status launch(const ReduceJob& job) noexcept override;
  Status wait() noexcept override;
  Status load_kernels() noexcept override;

  Status map(std::byte* memory, std::size_t bytes, std::byte*& mapped) noexcept override;
  Status is_capturing(StreamHandle stream, bool& answer) noexcept override;
  Status copy(StreamHandle stream, std::byte* to, const std::byte* from, std::size_t bytes) noexcept override;
  Status launch(StreamHandle stream, const PackJob& job) noexcept override;
  Status write_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept override;
  Status await_word(StreamHandle stream, std::byte* word, std::uint32_t value) noexcept override;

  // The driver's list of engines.
  GpuEngine* older = nullptr;

 private:
  template <class Call>
  Status in_context(Call call);
  Status launch(vendor::Stream stream, vendor::Function kernel, const void* job, std::size_t threads);

  const vendor::Api& api_;
  vendor::Context context_;
  ContextId context_id_;
  vendor::GpuFacts facts_{};
  vendor::Stream stream_ = nullptr;
  // Loaded for the first kernel, so that a program that only copies pays nothing for them.
  vendor::Module module_ = nullptr;
  vendor::Function pack_kernel_ = nullptr;
  vendor::Function reduce_kernel_ = nullptr;
};

}  // namespace skua::accelerator
