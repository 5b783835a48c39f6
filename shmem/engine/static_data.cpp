// Maps shared memory over the program's variables, so that the node's other PEs can load and store them.

#include "shmem/engine/static_data.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "mpi/core/runtime.hpp"
#include "shmem/engine.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/private_copy.hpp"

namespace skua::shmem {
namespace {

using transport::shm::heap;
using transport::shm::SegmentAddress;
using Pages = std::span<std::byte>;

std::size_t page_size() { return getpagesize(); }

struct Program {
  std::vector<StaticSegment> writable;
  std::vector<Region> constant;
};

Program survey(const dl_phdr_info& object) {
  Program program;
  const std::span headers(object.dlpi_phdr, object.dlpi_phnum);
  const auto relocated = std::ranges::find(headers, PT_GNU_RELRO, &ElfW(Phdr)::p_type);
  for (const ElfW(Phdr) & header : headers) {
    const Region region{object.dlpi_addr + header.p_vaddr, header.p_memsz};
    if (header.p_type == PT_GNU_RELRO || (header.p_type == PT_LOAD && (header.p_flags & PF_W) == 0))
      program.constant.push_back(region);
    if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
    // The loader makes the start of one segment read-only once it has relocated it.
    const bool starts_constant = relocated != headers.end() && relocated->p_vaddr == header.p_vaddr;
    const std::uintptr_t start = (region.start + (starts_constant ? relocated->p_memsz : 0)) & -page_size();
    const std::uintptr_t end = round_up(region.start + region.bytes, page_size());
    if (start < end) program.writable.push_back({{reinterpret_cast<std::byte*>(start), end - start}});
  }
  std::ranges::sort(program.writable, std::greater(),
                    [](const StaticSegment& of) { return of.pages.size(); });
  return program;
}

// Never destroyed, like all here, for exit handlers may fork.
Program& program() {
  static Program& instance = *[] {
    auto* found = new Program;
    const auto take_first = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
      *static_cast<Program*>(result) = survey(*object);
      return 1;
    };
    dl_iterate_phdr(take_first, found);
    return found;
  }();
  return instance;
}

[[gnu::no_sanitize("address", "thread")]] bool is_blank(const std::byte* page) {
  using Word [[gnu::may_alias]] = std::uint64_t;
  const auto* words = reinterpret_cast<const Word*>(page);
  std::uint64_t bits = 0;
  for (std::size_t index = page_size() / sizeof(Word); index-- > 0;) bits |= words[index];
  return bits == 0;
}

// A segment that has been moved.
struct Shared {
  StaticSegment* segment;
  SegmentAddress file;
  // While the process forks, the child's copy.
  void* snapshot = nullptr;
};

std::vector<Shared>& shared = *new std::vector<Shared>;

// Pages of zeros are left out, so that a large array takes memory only as it is used.
bool move_to_file(Pages pages, const SegmentAddress& file) {
  for (std::size_t start = 0; start < pages.size();) {
    std::size_t end = start;
    while (end < pages.size() && !is_blank(&pages[end])) end += page_size();
    if (!file.write(start, pages.subspan(start, end - start))) return false;
    start = end + page_size();
  }
  return mmap(pages.data(), pages.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.descriptor,
              file.offset) != MAP_FAILED;
}

// A child must get the variables as they were when it was forked, so the parent copies them beforehand.
void before_fork() {
  for (Shared& each : shared) each.snapshot = transport::shm::read_privately(each.file);
}

void after_fork_in_parent() {
  for (const Shared& each : shared) {
    if (each.snapshot != nullptr) munmap(each.snapshot, each.file.bytes);
  }
}

void after_fork_in_child() {
  if (shared.empty()) return;
  for (const Shared& each : shared) {
    transport::shm::put_in_place(each.snapshot, each.segment->pages.data(), each.segment->pages.size());
    each.segment->shared = nullptr;
  }
  shared.clear();
  // The child may be the one that becomes a PE, and then needs shared memory of its own.
  if (runtime::has_started()) return;
  std::destroy_at(&heap());
  std::construct_at(&heap());
}

// While the libraries that a program is linked to are initialized, no thread has run any of its code.
bool is_program_starting() {
  static bool is_first_call = true;
  return std::exchange(is_first_call, false) && dlsym(dlopen(nullptr, RTLD_LAZY), "pshmem_init") != nullptr;
}

}  // namespace

// A segment that stays private is reached as any private memory of a window is.
void share_static_data() noexcept try {
  if (!is_program_starting() && __libc_single_threaded == 0) return;
  [[maybe_unused]] static const int once =
      pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
  for (StaticSegment& segment : program().writable) {
    if (segment.shared != nullptr) continue;
    const auto block =
        heap().allocate(segment.pages.size(), transport::shm::SharedFile::Backing::on_first_touch);
    if (move_to_file(segment.pages, block.address)) {
      segment.shared = block.data;
      shared.push_back({&segment, block.address});
    } else {
      heap().release(block.data);
    }
  }
} catch (const Error&) {
  return;
}

const std::vector<StaticSegment>& writable_segments() { return program().writable; }

bool is_constant(const void* address, std::size_t bytes) {
  return std::ranges::any_of(program().constant, [&](const Region& region) {
    return region.holds(address) && bytes <= region.bytes - region.offset_of(address);
  });
}

}  // namespace skua::shmem
