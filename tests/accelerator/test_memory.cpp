#include "tests/accelerator/test_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "mpi/base/units.hpp"

namespace skua::test_device {
namespace {

using accelerator::Allocation;
using accelerator::ExportHandle;

constexpr std::size_t range_bytes = 64 * 1024 * MiB;

struct Handle {
  int owner;
  int file;
  std::size_t file_offset;
  Allocation allocation;
};
static_assert(sizeof(Handle) <= sizeof(ExportHandle));

std::size_t whole_pages(std::size_t bytes) { return round_up(bytes, getpagesize()); }

}  // namespace

TestMemory::TestMemory(Controls& controls)
    : controls_(controls),
      range_(static_cast<std::byte*>(
          mmap(nullptr, range_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      file_(memfd_create("skua-test-device", MFD_CLOEXEC)) {}

bool TestMemory::covers(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(range_) < range_bytes;
}

const TestMemory::Block* TestMemory::find(const void* address) const {
  const auto after = blocks_.upper_bound(static_cast<const std::byte*>(address));
  if (after == blocks_.begin()) return nullptr;
  const Block& block = std::prev(after)->second;
  return address < block.allocation.base + block.allocation.bytes ? &block : nullptr;
}

std::byte* TestMemory::resolve(const std::byte* address, std::size_t bytes) const {
  const Block* block = find(address);
  if (block == nullptr) return nullptr;
  const auto offset = static_cast<std::size_t>(address - block->allocation.base);
  return offset + bytes <= block->allocation.bytes ? block->bytes + offset : nullptr;
}

std::byte* TestMemory::add(Block block, int file) {
  const std::size_t size = block.allocation.bytes;
  std::byte* base = range_;
  for (const auto& [taken, other] : blocks_) {
    if (base + size < taken) break;
    base = other.allocation.base + whole_pages(other.allocation.bytes + 1);
  }
  if (!covers(base + size)) return nullptr;
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, block.file_offset);
  if (bytes == MAP_FAILED) return nullptr;

  block.bytes = static_cast<std::byte*>(bytes);
  block.allocation.base = base;
  block.allocation.id = next_id_++;
  blocks_.emplace(base, block);
  (block.owner != 0 ? controls_.usage.imported_bytes : controls_.usage.allocated_bytes) += size;
  return base;
}

std::byte* TestMemory::allocate(std::size_t bytes, Placement placement) {
  if (controls_.usage.allocated_bytes + bytes > controls_.settings.memory_limit) return nullptr;
  const std::size_t file_offset = file_bytes_;
  file_bytes_ += whole_pages(bytes);
  if (ftruncate(file_, file_bytes_) != 0) return nullptr;
  return add({.allocation = {.bytes = bytes}, .placement = placement, .file_offset = file_offset}, file_);
}

void TestMemory::release(const void* base) {
  const Block block = blocks_.at(static_cast<const std::byte*>(base));
  blocks_.erase(block.allocation.base);
  const std::size_t size = block.allocation.bytes;
  munmap(block.bytes, size);
  (block.owner != 0 ? controls_.usage.imported_bytes : controls_.usage.allocated_bytes) -= size;
  if (block.owner == 0) {
    fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, block.file_offset, whole_pages(size));
  }
}

void TestMemory::release_all() {
  while (!blocks_.empty()) release(blocks_.begin()->first);
}

ExportHandle TestMemory::export_block(const Block& block) const {
  const Handle contents{getpid(), file_, block.file_offset, block.allocation};
  ExportHandle handle{};
  std::memcpy(handle.data(), &contents, sizeof contents);
  return handle;
}

// Like CUDA, this refuses a process's own handles, and a handle whose address is still mapped.
std::byte* TestMemory::import_block(const ExportHandle& handle, int device) {
  Handle source;
  std::memcpy(&source, handle.data(), sizeof source);
  if (source.owner == getpid()) return nullptr;
  for (const auto& [base, block] : blocks_) {
    if (block.owner == source.owner && block.placement.device == device &&
        block.origin.base == source.allocation.base) {
      return nullptr;
    }
  }
  const std::string path = "/proc/" + std::to_string(source.owner) + "/fd/" + std::to_string(source.file);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  std::byte* base = add({.allocation = {.bytes = source.allocation.bytes},
                         .placement = {.device = device, .exportable = false},
                         .file_offset = source.file_offset,
                         .owner = source.owner,
                         .origin = source.allocation},
                        file);
  close(file);
  return base;
}

}  // namespace skua::test_device
