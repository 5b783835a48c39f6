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
};

OptionalMutex mutex;

// Under the other policies the kernel uses huge pages without being asked, or never.
bool should_ask() {
  std::string policy;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), policy);
  return *parameters().shm_huge_pages && getpagesize() == page &&
         policy.find("[madvise]") != std::string::npos;
}

bool is_mostly_resident(void* start) {
  std::array<unsigned char, huge_page / page> pages{};
  if (mincore(start, huge_page, pages.data()) != 0) return false;
  const std::size_t absent =
      std::count_if(pages.begin(), pages.end(), [](unsigned char state) { return (state & 1) == 0; });
  return absent <= pages.size() / 8;
}

void note_use(std::uintptr_t start, std::size_t bytes) {
  static auto& regions = *new std::array<Region, 1024>;
  Region& region = regions[start / huge_page % regions.size()];
  if (region.start != start) region = {start};
  region.bytes_copied += bytes;
  if (region.bytes_copied < region.next_attempt) return;
  region.next_attempt *= 4;
  // The kernel refuses what it cannot move, and then nothing changes.
  auto* memory = reinterpret_cast<void*>(start);
  if (is_mostly_resident(memory)) madvise(memory, huge_page, collapse);
}

}  // namespace

void back_with_huge_pages(const Mapping& unused) {
  if (!*parameters().shm_huge_pages) return;
  // The kernel passes over a region that has no page at all.
  for (std::size_t offset = 0; offset < unused.size(); offset += huge_page)
    madvise(unused.data() + offset, getpagesize(), MADV_POPULATE_READ);
  madvise(unused.data(), unused.size(), collapse);
}

void favour_huge_pages(const std::byte* memory, std::size_t bytes) {
  static const bool asks = should_ask();
  if (!asks) return;
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t end = first + bytes;
  const Guard guard(mutex);
  for (std::uintptr_t start = first / huge_page * huge_page; start < end; start += huge_page)
    note_use(start, std::min(end, start + huge_page) - std::max(first, start));
}

}  // namespace skua::transport::shm
