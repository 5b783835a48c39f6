#include "transport/shm/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "mpi/base/error.hpp"
#include "mpi/base/units.hpp"
#include "transport/faults.hpp"
#include "transport/shm/handover.hpp"

namespace skua::transport::shm {
namespace {

std::uint64_t inode_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

// Private memory to map over. Unlike shared memory it can be aligned, and the kernel refuses absurd sizes.
Mapping claim_addresses(std::size_t bytes, std::size_t alignment) {
  void* claimed =
      mmap(nullptr, bytes + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (claimed == MAP_FAILED) fail(ErrorClass::no_mem, "cannot allocate ", bytes, " bytes");
  auto* start = static_cast<std::byte*>(claimed);
  const auto number = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t skipped = round_up(number, alignment) - number;
  if (skipped != 0) munmap(start, skipped);
  munmap(start + skipped + bytes, alignment - skipped);
  return {start + skipped, bytes};
}

[[noreturn]] void fail_to_allocate(std::size_t bytes) {
  fail_system(concat("cannot allocate ", bytes, " bytes of shared memory"));
}

// Growing a file past the limit would raise SIGXFSZ.
void check_file_size_limit(std::uint64_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY && size > limit.rlim_cur) {
    fail(ErrorClass::no_mem, "shared memory of ", size, " bytes exceeds the file size limit (ulimit -f) of ",
         limit.rlim_cur, " bytes");
  }
}

std::string path_of(const SegmentAddress& address) {
  return concat("/proc/", address.pid, "/fd/", address.descriptor);
}

// The path may name another file, if the owner has ended or is in another PID namespace.
bool shows_in_proc(const SegmentAddress& address) {
  struct stat status{};
  if (stat(path_of(address).c_str(), &status) != 0) return false;
  errno = ESRCH;
  return status.st_ino == address.inode && S_ISREG(status.st_mode);
}

Descriptor open_file(const SegmentAddress& address) {
  Descriptor file(shows_in_proc(address) ? open(path_of(address).c_str(), O_RDWR | O_CLOEXEC) : -1);
  if (file.get() >= 0) return file;
  const int cause = errno;
  if (std::optional<Descriptor> handed = handover::fetch(address)) return std::move(*handed);
  const std::string action = concat("cannot open the shared memory of process ", address.pid);
  errno = cause;
  if (cause != EACCES && cause != ENOENT && cause != ESRCH) fail_system(action);
  fail(ErrorClass::other, action,
       ": it has ended, belongs to another user, became non-dumpable after MPI_Init, ",
       "or is in a container with a network of its own");
}

}  // namespace

// Not through the C library, since a sanitizer would object to reading the gaps between variables.
bool SegmentAddress::write(std::uint64_t start, std::span<const std::byte> data) const {
  for (std::size_t done = 0; done < data.size();) {
    const long written =
        syscall(SYS_pwrite64, descriptor, data.data() + done, data.size() - done, offset + start + done);
    if (written <= 0) return false;
    done += written;
  }
  return true;
}

// The files of a zombie belong to root, and so do those of a process that has made itself undumpable.
bool SegmentAddress::is_offered() const {
  if (shows_in_proc(*this)) return true;
  const int cause = errno;
  if (handover::is_served(*this)) return true;
  if (cause != EACCES) return cause != ENOENT && cause != ESRCH;
  long pages = 0;
  std::ifstream(concat("/proc/", pid, "/statm")) >> pages;
  return pages > 0;
}

Mapping::Mapping(const SegmentAddress& address) try : bytes_(address.bytes) {
  const Descriptor file = open_file(address);
  // Huge pages are mapped whole only at addresses that are aligned like their offsets.
  const bool may_be_huge = address.offset % huge_page == 0 && address.bytes % huge_page == 0;
  Mapping place = may_be_huge ? claim_addresses(address.bytes, huge_page) : Mapping();
  void* data = mmap(place.data(), bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | (may_be_huge ? MAP_FIXED : 0),
                    file.get(), address.offset);
  if (data == MAP_FAILED) fail_system(concat("cannot map the shared memory of process ", address.pid));
  place.data_ = nullptr;
  data_ = static_cast<std::byte*>(data);
} catch (const Error&) {
  if (faults::are_tolerated && !address.is_offered())
    fail(ErrorClass::proc_failed, "the shared memory of process ", address.pid, " is gone");
}

Mapping Mapping::of_nobody(std::size_t bytes) {
  return claim_addresses(round_up(bytes, getpagesize()), getpagesize());
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

SharedFile::SharedFile() {
  const int descriptor = memfd_create("skua", MFD_CLOEXEC);
  if (descriptor < 0) fail_system("cannot create shared memory");
  whole_ = {getpid(), descriptor, inode_of(descriptor)};
  try {
    handover::add(whole_);
  } catch (const Error&) {
    close(descriptor);
    throw;
  }
}

SharedFile::~SharedFile() {
  handover::remove(whole_);
  close(whole_.descriptor);
}

void SharedFile::resize(std::uint64_t bytes) {
  check_file_size_limit(bytes);
  if (ftruncate(whole_.descriptor, bytes) != 0) fail_to_allocate(bytes - whole_.bytes);
  whole_.bytes = bytes;
}

void SharedFile::reserve(std::uint64_t offset, std::size_t bytes) const {
  if (TEMP_FAILURE_RETRY(fallocate(whole_.descriptor, 0, offset, bytes)) != 0) fail_to_allocate(bytes);
}

Segment SharedFile::append(std::size_t bytes, Backing backing, std::size_t alignment) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const SegmentAddress address = whole_.part(whole_.bytes, round_up(bytes, page));
  Mapping mapping = claim_addresses(address.bytes, std::max(alignment, page));
  resize(address.offset + address.bytes);
  if (backing == Backing::reserved) reserve(address.offset, address.bytes);
  if (mmap(mapping.data(), address.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, address.descriptor,
           address.offset) == MAP_FAILED) {
    fail_to_allocate(bytes);
  }
  return {std::move(mapping), address};
}

void SharedFile::discard(const SegmentAddress& address) const {
  fallocate(whole_.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, address.offset, address.bytes);
}

}  // namespace skua::transport::shm
