#include "mpi/io/descriptor.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::io {
namespace {

ErrorClass class_of(int cause) {
  switch (cause) {
    case EACCES:
    case EPERM: return ErrorClass::access;
    case EROFS: return ErrorClass::read_only;
    case ENOENT: return ErrorClass::no_such_file;
    case EEXIST: return ErrorClass::file_exists;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR: return ErrorClass::bad_file;
    case EBUSY:
    case ETXTBSY: return ErrorClass::file_in_use;
    case EFBIG:
    case ENOSPC: return ErrorClass::no_space;
    case EDQUOT: return ErrorClass::quota;
    case ENOMEM: return ErrorClass::no_mem;
    case EFAULT: return ErrorClass::buffer;
    default: return ErrorClass::io;
  }
}

[[noreturn]] void fail_to(const char* verb, const std::string& path, int cause = errno) {
  fail(class_of(cause), "cannot ", verb, " '", path, "': ", std::generic_category().message(cause));
}

Offset process_size_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return static_cast<Offset>(std::min<rlim_t>(limit.rlim_cur, INT64_MAX));
}

bool overwrites_in_local_cache(const struct statfs& system) {
  return system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
         system.f_type == TMPFS_MAGIC || system.f_type == OVERLAYFS_SUPER_MAGIC;
}

void drop_front(std::span<iovec>& pieces, std::size_t bytes) {
  for (; !pieces.empty() && pieces.front().iov_len <= bytes; pieces = pieces.subspan(1)) {
    bytes -= pieces.front().iov_len;
  }
  if (pieces.empty()) return;
  iovec& first = pieces.front();
  first = {static_cast<std::byte*>(first.iov_base) + bytes, first.iov_len - bytes};
}

}  // namespace

std::string path_of(std::string_view name) {
  constexpr std::string_view prefixes[] = {
      "beegfs:", "gpfs:", "lustre:", "nfs:", "panfs:", "pvfs2:", "ufs:", "xfs:"};
  const std::string prefix = lower_case(name.substr(0, name.find(':') + 1));
  if (std::ranges::count(prefixes, prefix) != 0) name.remove_prefix(prefix.size());
  if (name.empty()) fail(ErrorClass::bad_file, "the file name is empty");
  return std::string(name);
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) != 0) fail_to("delete", path);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

void Descriptor::open(const std::string& path, int flags, unsigned permissions) {
  const auto open_with = [&](int given) {
    number_ = TEMP_FAILURE_RETRY(::open(path.c_str(), given | O_CLOEXEC, permissions));
    readable_ = (given & O_ACCMODE) != O_WRONLY;
  };
  path_ = path;
  writable_ = (flags & O_ACCMODE) != O_RDONLY;
  // Mapping and sieving need to read, even for a program that only writes.
  if ((flags & O_ACCMODE) == O_WRONLY) open_with((flags & ~O_ACCMODE) | O_RDWR);
  if (number_ < 0) open_with(flags);
  struct stat status{};
  if (number_ < 0 || fstat(number_, &status) != 0) fail_to("open", path);
  if (S_ISDIR(status.st_mode)) fail_to("open", path, EISDIR);
  if (!S_ISREG(status.st_mode)) return;
  size_limit_ = process_size_limit();
  struct statfs system{};
  if (fstatfs(number_, &system) != 0) return;
  mappable_ = readable_ && overwrites_in_local_cache(system);
  on_nfs_ = system.f_type == NFS_SUPER_MAGIC;
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0 && errno != EINTR) fail_to("close", path_);
}

std::size_t Descriptor::transfer(Direction direction, Offset offset, std::span<iovec> pieces) const {
  Offset position = offset;
  while (!pieces.empty()) {
    const std::size_t moved = step(direction, position, [&] {
      return (direction == Direction::read ? preadv : pwritev)(number_, pieces.data(), pieces.size(),
                                                               position);
    });
    if (moved == 0) break;
    position += moved;
    drop_front(pieces, moved);
  }
  return position - offset;
}

void Descriptor::fail_step(Direction direction, ssize_t moved) const {
  fail_to(direction == Direction::write ? "write to" : "read from", path_, moved == 0 ? ENOSPC : errno);
}

Offset Descriptor::size() const {
  // This replaces the size that the node has cached.
  if (struct statx status{}; on_nfs_)
    statx(number_, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status);
  const Offset size = lseek(number_, 0, SEEK_END);
  if (size < 0) fail_to("find the size of", path_);
  return size;
}

void Descriptor::resize(Offset size) const {
  check_size_limit(size);
  if (TEMP_FAILURE_RETRY(ftruncate(number_, size)) != 0) fail_to("resize", path_);
}

void Descriptor::preallocate(Offset size) const {
  check_size_limit(size);
  int cause = size == 0 ? 0 : EINTR;
  while (cause == EINTR) cause = posix_fallocate(number_, 0, size);
  if (cause != 0) fail_to("allocate space for", path_, cause);
}

void Descriptor::sync() const {
  // EINVAL is from a device with nothing to flush, such as /dev/null.
  if (TEMP_FAILURE_RETRY(fdatasync(number_)) != 0 && errno != EINVAL) fail_to("flush", path_);
}

void Descriptor::lock(Direction direction, Range range) const {
  const short type = direction == Direction::read ? F_RDLCK : F_WRLCK;
  struct flock request = {type, SEEK_SET, range.first, range.end - range.first};
  if (TEMP_FAILURE_RETRY(fcntl(number_, F_OFD_SETLKW, &request)) != 0) fail_to("lock", path_);
}

void Descriptor::unlock() const noexcept {
  struct flock everything = {F_UNLCK, SEEK_SET};
  fcntl(number_, F_OFD_SETLK, &everything);
}

// Going past the limit would end the process with SIGXFSZ.
void Descriptor::check_size_limit(Offset end) const {
  if (end <= size_limit_) return;
  const Offset limit = process_size_limit();
  if (end <= limit) return;
  fail(class_of(EFBIG), "'", path_, "' would exceed the file size limit (ulimit -f) of ", limit, " bytes");
}

}  // namespace skua::io
