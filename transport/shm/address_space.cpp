#include "transport/shm/address_space.hpp"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <string>

#include "mpi/base/error.hpp"

namespace skua::transport::shm {
namespace {

// Linux's PROCMAP_QUERY, which is newer than the headers that Skua builds with.
struct AreaQuery {
  static constexpr std::uint64_t shared = 0x08;
  static constexpr std::uint64_t covering_or_next = 0x10;

  std::uint64_t size = sizeof(AreaQuery);
  std::uint64_t query_flags = 0;
  std::uint64_t address = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t flags = 0;  // the lowest are the PROT_ bits
  std::uint64_t page_size = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::array<std::uint32_t, 2> device{};
  std::uint32_t name_size = 0;
  std::uint32_t build_id_size = 0;
  char* name = nullptr;
  char* build_id = nullptr;

  bool ask(const Descriptor& maps) { return ioctl(maps.get(), _IOWR('f', 17, AreaQuery), this) == 0; }
};

bool is_hardware(const std::filesystem::directory_entry& descriptor) {
  struct stat status{};
  if (stat(descriptor.path().c_str(), &status) != 0 || !S_ISCHR(status.st_mode)) return false;
  const unsigned driver = major(status.st_rdev);
  const bool is_terminal = driver == TTY_MAJOR || driver == TTYAUX_MAJOR ||
                           driver - UNIX98_PTY_SLAVE_MAJOR < UNIX98_PTY_MAJOR_COUNT;
  return driver != MEM_MAJOR && !is_terminal;
}

}  // namespace

AddressSpace::AddressSpace() : maps_(open("/proc/self/maps", O_RDONLY | O_CLOEXEC)) {}

std::optional<Area> AddressSpace::area_from(std::uintptr_t address) const {
  AreaQuery query{.query_flags = AreaQuery::covering_or_next, .address = address};
  if (!query.ask(maps_)) {
    if (errno == ENOENT) return std::nullopt;
    fail_system("cannot look up this process's memory");
  }
  return Area{{query.start, query.end},
              static_cast<int>(query.flags & (PROT_READ | PROT_WRITE | PROT_EXEC)),
              (query.flags & AreaQuery::shared) != 0,
              query.inode,
              query.offset};
}

bool AddressSpace::is_on_break_heap(std::uintptr_t address) const {
  std::array<char, sizeof "[heap]"> name{};
  AreaQuery query{.address = address, .name_size = name.size(), .name = name.data()};
  return query.ask(maps_) && std::string_view(name.data()) == "[heap]";
}

// GPU drivers do not count what they pin, so any open device is suspect.
bool may_have_pinned_pages() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmPin:";);
  std::size_t pinned = 0;
  if (!(status >> pinned) || pinned != 0) return true;

  std::error_code error;
  const std::filesystem::directory_iterator descriptors("/proc/self/fd", error);
  return error || std::any_of(begin(descriptors), end(descriptors), is_hardware);
}

}  // namespace skua::transport::shm
