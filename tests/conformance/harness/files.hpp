#pragma once

// What the tests of MPI-IO share. A file's default error handler returns, so these make it end the job.

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {

inline MPI_File null_file() { return MPI_FILE_NULL; }
using File = Owned<MPI_File, MPI_File_close, null_file>;

// An info object with these keys and values.
inline Info hints(std::initializer_list<std::pair<const char*, const char*>> entries) {
  Info info(ask(MPI_Info_create));
  for (const auto& [key, value] : entries) MPI_Info_set(info, key, value);
  return info;
}

// `block` items out of every `period`, from item `first` on.
inline Type every(int period, int first, int block, MPI_Datatype item) {
  return committed(ask(MPI_Type_create_subarray, 1, &period, &block, &first, MPI_ORDER_C, item));
}

// Gives each test an empty folder, and fails it if it leaves any file there but `path`.
class WithFolder : public testing::Test {
 protected:
  WithFolder() {
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    if (rank == 0) {
      EXPECT_NE(mkdtemp(folder.data()), nullptr);
    }
    MPI_Bcast(folder.data(), static_cast<int>(folder.size()), MPI_CHAR, 0, MPI_COMM_WORLD);
    path = folder + "/data";
  }

  ~WithFolder() override {
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 0) return;
    unlink(path.c_str());
    EXPECT_EQ(rmdir(folder.c_str()), 0) << "files are left in " << folder;
  }

  File open(int mode = MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_Info info = MPI_INFO_NULL,
            MPI_Comm comm = MPI_COMM_WORLD) const {
    return File(ask(MPI_File_open, comm, path.c_str(), mode, info));
  }

  // These two go around MPI, once all ranks have arrived.
  template <class T>
  void store(const std::vector<T>& contents) const {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
      const int descriptor = creat(path.c_str(), 0644);
      const std::size_t bytes = contents.size() * sizeof(T);
      EXPECT_EQ(write(descriptor, contents.data(), bytes), static_cast<ssize_t>(bytes));
      close(descriptor);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }

  template <class T = std::uint8_t>
  std::vector<T> stored() const {
    MPI_Barrier(MPI_COMM_WORLD);
    const int descriptor = ::open(path.c_str(), O_RDONLY);
    const off_t bytes = lseek(descriptor, 0, SEEK_END);
    std::vector<T> contents((bytes + sizeof(T) - 1) / sizeof(T));
    EXPECT_EQ(pread(descriptor, contents.data(), bytes, 0), bytes);
    close(descriptor);
    MPI_Barrier(MPI_COMM_WORLD);
    return contents;
  }

  const int rank = world_rank();
  const int size = world_size();
  std::string folder = testing::TempDir() + "skua-io-XXXXXX";
  std::string path;
  MPI_Status status{};
};

}  // namespace skua::test
