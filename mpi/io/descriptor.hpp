#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace skua::io {

using Offset = std::int64_t;

enum class Direction { read, write };

// The bytes [first, end) of a file.
struct Range {
  Offset first;
  Offset end;

  std::size_t size() const { return end - first; }
};

// A file name less any prefix, such as "ufs:", that only names its kind of file system.
std::string path_of(std::string_view name);
void remove_file(const std::string& path);

// A file that the system has open. Failures are thrown with the MPI class of their cause.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  void open(const std::string& path, int flags, unsigned permissions);
  void close();

  int number() const { return number_; }
  bool is_readable() const { return readable_; }
  bool is_writable() const { return writable_; }
  // True if stores to a mapping are as good as writes: the file system is local and overwrites in place.
  bool is_mappable() const { return mappable_; }
  // True if a node may cache what other nodes have changed, unless it takes a lock.
  bool is_on_nfs() const { return on_nfs_; }

  // These return the bytes moved, which are fewer than asked for only in a read that meets the end.
  std::size_t transfer(Direction direction, Offset offset, std::span<std::byte> memory) const {
    std::size_t done = 0;
    while (done < memory.size()) {
      const std::span rest = memory.subspan(done);
      const Offset position = offset + static_cast<Offset>(done);
      const std::size_t moved = step(direction, position, [&] {
        return direction == Direction::read ? pread(number_, rest.data(), rest.size(), position)
                                            : pwrite(number_, rest.data(), rest.size(), position);
      });
      if (moved == 0) break;
      done += moved;
    }
    return done;
  }
  std::size_t transfer(Direction direction, Offset offset, std::span<iovec> pieces) const;

  Offset size() const;
  void resize(Offset size) const;
  void preallocate(Offset size) const;
  void sync() const;

  // Waits until no other descriptor holds a conflicting lock.
  void lock(Direction direction, Range range) const;
  void unlock() const noexcept;

 private:
  // Makes one system call that reads or writes at `position`. Returns the bytes moved, or 0 at the file's
  // end.
  template <class SystemCall>
  std::size_t step(Direction direction, Offset position, SystemCall call) const {
    // The system cuts a write short at the limit, and signals only one that starts there.
    if (direction == Direction::write && position >= size_limit_) check_size_limit(position + 1);
    const ssize_t moved = TEMP_FAILURE_RETRY(call());
    if (moved < 0 || (moved == 0 && direction == Direction::write)) fail_step(direction, moved);
    return moved;
  }
  [[noreturn]] void fail_step(Direction direction, ssize_t moved) const;
  void check_size_limit(Offset end) const;

  int number_ = -1;
  bool readable_ = false;
  bool writable_ = false;
  bool mappable_ = false;
  bool on_nfs_ = false;
  Offset size_limit_ = INT64_MAX;
  std::string path_;
};

}  // namespace skua::io
