#include "transport/shm/huge_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>

#include "mpi/base/parameters.hpp"
#include "mpi/base/threading.hpp"

namespace skua::transport::shm {
namespace {

constexpr std::size_t page = 4 * KiB;
// MADV_COLLAPSE, which Linux has since 6.1 and glibc since 2.37.
constexpr int collapse = 25;
// Moving a region takes about as long as pinning it this many times.
constexpr std::size_t price = 32 * huge_page;

// What is known of the memory that one huge page would cover.
struct Region {
  std::uintptr_t start = 0;
  std::size_t bytes_copied = 0;
  // It grows after each attempt, since the program may keep freeing and allocating these addresses.
  std::size_t next_attempt = price;
  bool is_huge = false;
};

OptionalMutex mutex;

enum class Policy { never, on_request, always };

Policy read_policy() {
  std::string text;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), text);
  if (text.find("[always]") != std::string::npos) return Policy::always;
  const bool may_ask = *parameters().shm_huge_pages && getpagesize() == page;
  return may_ask && text.find("[madvise]") != std::string::npos ? Policy::on_request : Policy::never;
}

bool is_mostly_resident(void* start) {
  std::array<unsigned char, huge_page / page> pages{};
  if (mincore(start, huge_page, pages.data()) != 0) return false;
  const std::size_t absent =
      std::count_if(pages.begin(), pages.end(), [](unsigned char state) { return (state & 1) == 0; });
  return absent <= pages.size() / 8;
}

// Returns whether the region is on a huge page.
bool note_use(std::uintptr_t start, std::size_t bytes) {
  static auto& regions = *new std::array<Region, 1024>;
  Region& region = regions[start / huge_page % regions.size()];
  if (region.start != start) region = {start};
  region.bytes_copied += bytes;
  if (region.bytes_copied >= region.next_attempt) {
    region.next_attempt *= 4;
    // The kernel refuses what it cannot move, and then nothing changes.
    auto* memory = reinterpret_cast<void*>(start);
    region.is_huge = is_mostly_resident(memory) && madvise(memory, huge_page, collapse) == 0;
  }
  return region.is_huge;
}

}  // namespace

void back_with_huge_pages(const Mapping& unused) {
  if (!*parameters().shm_huge_pages) return;
  // The kernel passes over a region that has no page at all.
  for (std::size_t offset = 0; offset < unused.size(); offset += huge_page)
    madvise(unused.data() + offset, getpagesize(), MADV_POPULATE_READ);
  madvise(unused.data(), unused.size(), collapse);
}

bool favour_huge_pages(const std::byte* memory, std::size_t bytes) {
  static const Policy policy = read_policy();
  if (policy != Policy::on_request) return policy == Policy::always && bytes >= 2 * huge_page;
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t end = first + bytes;
  std::size_t huge_bytes = 0;
  const Guard guard(mutex);
  for (std::uintptr_t start = first / huge_page * huge_page; start < end; start += huge_page) {
    const std::size_t used = std::min(end, start + huge_page) - std::max(first, start);
    if (note_use(start, used)) huge_bytes += used;
  }
  return huge_bytes > bytes - bytes / 4;
}

}  // namespace skua::transport::shm
