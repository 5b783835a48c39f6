#include "transport/shm/private_copy.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace skua::transport::shm {

// Holes are left out, so that a large array takes memory only as it is used.
void* read_privately(const SegmentAddress& part) {
  void* copy = mmap(nullptr, part.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return nullptr;
  const auto first = static_cast<off_t>(part.offset);
  const auto last = static_cast<off_t>(part.offset + part.bytes);
  for (off_t start = first; (start = lseek(part.descriptor, start, SEEK_DATA)) >= 0 && start < last;) {
    for (const off_t end = std::min(lseek(part.descriptor, start, SEEK_HOLE), last); start < end;) {
      const ssize_t read =
          pread(part.descriptor, static_cast<std::byte*>(copy) + (start - first), end - start, start);
      if (read <= 0) {
        munmap(copy, part.bytes);
        return nullptr;
      }
      start += read;
    }
  }
  return copy;
}

void put_in_place(void* copy, void* place, std::size_t bytes) {
  // UCX replaces the C library's mremap with one that cannot be given an address.
  if (copy == nullptr || syscall(SYS_mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == -1)
    end_child_without_copy();
}

void end_child_without_copy() {
  std::fputs(
      "Skua MPI: a forked process lacks the memory or the descriptors to copy what its parent shares\n",
      stderr);
  _exit(1);
}

}  // namespace skua::transport::shm
