#include "transport/shm/ownership.hpp"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <span>

#include "mpi/base/units.hpp"

namespace skua::transport::shm {
namespace {

const std::size_t page = getpagesize();

bool is_variable(Range range) {
  const auto holds_range = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) -> int {
    return std::ranges::any_of(
        std::span(object->dlpi_phdr, object->dlpi_phnum), [&](const ElfW(Phdr) & header) {
          const std::uintptr_t start = object->dlpi_addr + header.p_vaddr;
          return header.p_type == PT_LOAD &&
                 Range{start, start + header.p_memsz}.holds(*static_cast<Range*>(wanted));
        });
  };
  return dl_iterate_phdr(holds_range, &range) != 0;
}

// The size of the block that seems to have its own mapping from this page on, or 0. The kernel does the
// reading, since another thread may unmap the page.
std::size_t size_in_header(std::uintptr_t start) {
  constexpr std::size_t is_mapped = 2;
  struct {
    std::size_t offset;
    std::size_t size_and_flags;
  } header{};
  const iovec here{&header, sizeof header};
  const iovec there{Range{start}.data(), sizeof header};
  if (process_vm_readv(getpid(), &here, 1, &there, 1, 0) != sizeof header || header.offset > 1) return 0;
  const std::size_t size = header.size_and_flags - is_mapped;
  return size % page == 0 || (size + sizeof header) % page == 0 ? round_up(size, page) : 0;
}

// Walks writable memory from header to header, and page by page through what is not malloc's. Data can look
// like a header, so the result counts only if it agrees with malloc's own totals.
std::vector<Range> find_mapped_blocks(const AddressSpace& space) {
  constexpr std::size_t most_pages_read = 65536;
  const struct mallinfo2 totals = mallinfo2();
  std::vector<Range> blocks;
  blocks.reserve(totals.hblks);
  std::size_t bytes = 0;
  std::size_t pages_read = 0;
  std::uintptr_t next = 0;
  while (bytes < totals.hblkhd && ++pages_read < most_pages_read) {
    const std::optional<Area> area = space.area_from(next);
    if (!area) break;
    next = std::max(next, area->start);
    if (area->inode != 0 || (area->protection & PROT_WRITE) == 0 || space.is_on_break_heap(next)) {
      next = area->end;
      continue;
    }
    // Reading a page that has never been touched would make it resident, and it is no header.
    std::array<unsigned char, 512> resident{};
    const std::size_t pages = std::min(resident.size(), (area->end - next) / page);
    if (!is_variable({next, next + pages * page})) mincore(Range{next}.data(), pages * page, resident.data());
    for (const unsigned char state : std::span(resident).first(pages)) {
      const bool is_resident = (state & 1) != 0;
      pages_read += is_resident ? 1 : 0;
      const std::size_t size = is_resident ? size_in_header(next) : 0;
      if (size == 0 || size > totals.hblkhd - bytes) {
        next += page;
        continue;
      }
      blocks.push_back({next, next + size});
      bytes += size;
      next += size;
      break;
    }
  }
  return blocks.size() == totals.hblks && bytes == totals.hblkhd ? blocks : std::vector<Range>();
}

}  // namespace

bool Ownership::is_in_known_block(Range range) const {
  const auto block = std::ranges::lower_bound(blocks_, range.end, {}, &Range::end);
  return block != blocks_.end() && block->holds(range) && size_in_header(block->start) == block->bytes();
}

bool Ownership::is_ordinary(const AddressSpace& space, Range range) {
  if (space.is_on_break_heap(range.start) || is_variable(range) || is_in_known_block(range)) return true;
  blocks_ = find_mapped_blocks(space);
  return is_in_known_block(range);
}

}  // namespace skua::transport::shm
