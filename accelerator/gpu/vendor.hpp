#pragma once

#include SKUA_VENDOR_HEADER

// What each vendor's folder defines, beside the types and the Api of its header.
namespace skua::accelerator::vendor {

// Null and the reason if there is no usable driver. The rest of this file needs one.
const Api* open_driver(const char*& reason);

const char* describe(Result result);

// Sets `context` to the one to use for `address`, or to null for host memory.
Result find_context(const void* address, Context& context);

Result find_stream_context(Stream stream, Context& context);

struct GpuFacts {
  GpuId id;
  GpuNumber number;
  bool is_time_sliced;
};
Result describe_gpu(Gpu device, GpuFacts& facts);

// These work in the current context.
Result describe_gpu(GpuFacts& facts);
Result find_exportable(Address address, Allocation& allocation);
Result copy_rows(const Rows& rows, Stream stream);
Result find_mapping(std::byte* pinned, Address& mapped);
Result is_capturing(Stream stream, bool& answer);
Result write_word(Stream stream, Address word, std::uint32_t value);
Result await_word(Stream stream, Address word, std::uint32_t value);

}  // namespace skua::accelerator::vendor
