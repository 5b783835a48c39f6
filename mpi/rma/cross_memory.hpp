#pragma once

#include "mpi/rma/operation.hpp"

namespace skua::rma {

// A target in the private memory of a process on this node, which the kernel copies to and from.
class CrossMemory final : public TargetMemory {
 public:
  // `target` has that process's addresses.
  CrossMemory(int pid, const Buffer& target) : pid_(pid), target_(target) {}

  void read(std::size_t offset, std::span<std::byte> out) override;
  void write(std::size_t offset, std::span<const std::byte> in) override;

 private:
  int pid_;
  const Buffer& target_;
};

}  // namespace skua::rma
