#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

// Shared memory with no name in any file system: nothing can be left behind, the size of /dev/shm does not
// matter, and only processes of the same user can open it.
namespace skua::transport::shm {

inline constexpr std::size_t huge_page = std::size_t{2} << 20;

// How another process on the node finds a range of a SharedFile. It travels as bytes.
struct SegmentAddress {
  std::int32_t pid = 0;
  std::int32_t descriptor = -1;
  std::uint64_t inode = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  SegmentAddress part(std::uint64_t start, std::uint64_t length) const {
    return {pid, descriptor, inode, start, length};
  }
  // For the owner. False if there is no memory.
  bool write(std::uint64_t start, std::span<const std::byte> data) const;
  // False once the owner has ended, even if it is a zombie or another process has its id.
  bool is_offered() const;
};

// A range of shared memory in this process's address space.
class Mapping {
 public:
  Mapping() = default;
  Mapping(std::byte* data, std::size_t bytes) : data_(data), bytes_(bytes) {}
  // Maps another process's memory, which that process must still have open.
  explicit Mapping(const SegmentAddress& address);
  // Zeroed memory that no other process sees.
  static Mapping of_nobody(std::size_t bytes);
  Mapping(Mapping&& other) noexcept : data_(std::exchange(other.data_, nullptr)), bytes_(other.bytes_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  std::byte* data() const { return data_; }
  std::size_t size() const { return bytes_; }

 private:
  std::byte* data_ = nullptr;
  std::size_t bytes_ = 0;
};

struct Segment {
  Mapping mapping;
  SegmentAddress address;
};

// Memory that this process offers to others. It lasts until it is closed here and unmapped everywhere.
class SharedFile {
 public:
  // Reserved memory cannot run out later, when all that is left to do is SIGBUS.
  enum class Backing { reserved, on_first_touch };

  SharedFile();
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  const SegmentAddress& whole() const { return whole_; }
  // These throw if there is no memory.
  void resize(std::uint64_t bytes);
  void reserve(std::uint64_t offset, std::size_t bytes) const;

  // Zeroed memory, in a range of the file that has never been used. Throws MPI_ERR_NO_MEM.
  Segment append(std::size_t bytes, Backing backing = Backing::reserved, std::size_t alignment = 1);
  // Gives a range's memory back, even if others still have it mapped.
  void discard(const SegmentAddress& address) const;

 private:
  SegmentAddress whole_;
};

}  // namespace skua::transport::shm
