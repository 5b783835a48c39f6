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
constexpr std::size_t huge_page = 2 * MiB;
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

bool is_allowed() {
  std::string policy;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), policy);
  return *parameters().shm_huge_pages && getpagesize() == page && !policy.empty() &&
         policy.find("[never]") == std::string::npos;
}

bool is_mostly_resident(void* start) {
  std::array<unsigned char, huge_page / page> pages{};
  if (mincore(start, huge_page, pages.data()) != 0) return false;
  const std::size_t absent = std::count_if(pages.begin(), pages.end(), [](unsigned char state) { return (state & 1) == 0; });
  return absent <= pages.size() / 8;
}

bool has_earned_attempt(std::uintptr_t start, std::size_t bytes) {
  static auto& regions = *new std::array<Region, 1024>;
  const Guard guard(mutex);
  Region& region = regions[start / huge_page % regions.size()];
  if (region.start != start) region = {start};
  region.bytes_copied += bytes;
  if (region.bytes_copied < region.next_attempt) return false;
  region.next_attempt *= 4;
  return true;
}

}  // namespace

void note_cross_memory_use(const std::byte* memory, std::size_t bytes) {
  static const bool allowed = is_allowed();
  if (!allowed) return;
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  const std::uintptr_t end = first + bytes;
  for (std::uintptr_t start = first / huge_page * huge_page; start < end; start += huge_page) {
    const std::size_t used = std::min(end, start + huge_page) - std::max(first, start);
    auto* region = reinterpret_cast<void*>(start);
    // The kernel refuses what it cannot move, and then nothing changes.
    if (has_earned_attempt(start, used) && is_mostly_resident(region)) madvise(region, huge_page, collapse);
  }
}

}  // namespace skua::transport::shm
