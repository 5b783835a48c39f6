#pragma once

#include <map>

#include "accelerator/interface.hpp"
#include "tests/accelerator/controls.hpp"

namespace skua::test_device {

// Device memory. Its addresses lie in a range that faults on any access. The bytes are in a memory file,
// mapped somewhere else, which other processes can map too.
class TestMemory {
 public:
  struct Block {
    accelerator::Allocation allocation;
    Placement placement;
    std::byte* bytes;
    std::size_t file_offset;
    // Another process's for an import, and then `origin` is the allocation over there.
    int owner;
    accelerator::Allocation origin;
  };

  explicit TestMemory(Controls& controls);

  bool covers(const void* address) const;
  // Null if nothing is allocated there.
  const Block* find(const void* address) const;
  // Where the bytes really are. Null unless they lie within one block.
  std::byte* resolve(const std::byte* address, std::size_t bytes) const;

  std::byte* allocate(std::size_t bytes, Placement placement);
  void release(const void* base);
  void release_all();

  accelerator::ExportHandle export_block(const Block& block) const;
  std::byte* import_block(const accelerator::ExportHandle& handle, int device);

 private:
  std::byte* add(Block block, int file);

  Controls& controls_;
  std::byte* range_;
  int file_;
  // No part of the file is used twice, so a stale mapping shows zeros and not the new owner's data.
  std::size_t file_bytes_ = 0;
  std::uint64_t next_id_ = 1;
  std::map<const std::byte*, Block> blocks_;
};

}  // namespace skua::test_device
