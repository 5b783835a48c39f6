#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "cases.hpp"

namespace bench {
namespace {

enum class Direction { read, write };
enum class Teamwork { independent, collective };

// The length of a run that is a rank's whole message.
constexpr int whole = 0;
// For the values that are checked, which no earlier write has had.
constexpr double unused_scale = 3;

// In $TMPDIR, or else /tmp.
std::string scratch_path() {
  int owner = getpid();
  MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const char* folder = std::getenv("TMPDIR");
  return std::string(folder != nullptr ? folder : "/tmp") + "/skua-bench." + std::to_string(owner);
}

constexpr int scratch_mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;

// The ranks have runs of doubles in turn.
MPI_File open_interleaved(const Trial& trial, int run, int mode = scratch_mode) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, scratch_path().c_str(), mode, MPI_INFO_NULL, &file);
  if (run == whole) {
    MPI_File_set_view(file, MPI_Offset{trial.rank()} * trial.bytes(), MPI_DOUBLE, MPI_DOUBLE, "native",
                      MPI_INFO_NULL);
    return file;
  }
  const int period = run * trial.size();
  const int first = run * trial.rank();
  MPI_Datatype filetype = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(1, &period, &run, &first, MPI_ORDER_C, MPI_DOUBLE, &filetype);
  MPI_Type_commit(&filetype);
  MPI_File_set_view(file, 0, MPI_DOUBLE, filetype, "native", MPI_INFO_NULL);
  MPI_Type_free(&filetype);
  return file;
}

// Times the page cache, not the disk: the same bytes are moved again and again, and never flushed.
// Reads go through a handle of their own, as in a program that reads what another wrote.
template <Direction direction, Teamwork teamwork, int run>
double access(Trial& trial) {
  constexpr bool collective = teamwork == Teamwork::collective;
  MPI_File writer = open_interleaved(trial, run);
  MPI_File reader = open_interleaved(trial, run, MPI_MODE_RDONLY);
  Buffer& data = trial.source(values_of(trial.rank()));
  const auto write = [&] {
    (collective ? MPI_File_write_at_all : MPI_File_write_at)(writer, 0, trial.outgoing(data), trial.doubles(),
                                                             MPI_DOUBLE, MPI_STATUS_IGNORE);
  };
  const auto read = [&] {
    (collective ? MPI_File_read_at_all : MPI_File_read_at)(reader, 0, data.data(), trial.doubles(),
                                                           MPI_DOUBLE, MPI_STATUS_IGNORE);
  };
  write();
  const double time = direction == Direction::read ? trial.time(1, read) : trial.time(1, write);

  data.fill(unused_scale);
  write();
  MPI_Barrier(MPI_COMM_WORLD);
  data.clear();
  read();
  MPI_File_close(&reader);
  MPI_File_close(&writer);
  data.verify(unused_scale);
  return time;
}

// As in a checkpoint, no byte is written twice: the ranks add their blocks to a new file in turn.
double write_new(Trial& trial) {
  const int blocks = std::clamp((4 << 20) / std::max(trial.bytes(), 1), 1, 256);
  Buffer& data = trial.source(values_of(trial.rank()));
  const auto place = [&](MPI_Offset block) { return block * trial.size() * trial.doubles(); };
  const auto write_file = [&] {
    MPI_File file = open_interleaved(trial, whole);
    for (int block = 0; block < blocks; ++block) {
      MPI_File_write_at(file, place(block), trial.outgoing(data), trial.doubles(), MPI_DOUBLE,
                        MPI_STATUS_IGNORE);
    }
    return file;
  };
  const double time = trial.time(blocks, [&] {
    MPI_File file = write_file();
    MPI_File_close(&file);
  });

  data.fill(unused_scale);
  MPI_File file = write_file();
  for (int block = 0; block < blocks; ++block) {
    data.clear();
    MPI_File_read_at(file, place(block), data.data(), trial.doubles(), MPI_DOUBLE, MPI_STATUS_IGNORE);
    data.verify(unused_scale);
  }
  MPI_File_close(&file);
  return time;
}

double open_and_close(Trial& trial) {
  return trial.time(1, [&] {
    MPI_File file = open_interleaved(trial, whole);
    MPI_File_close(&file);
  });
}

using enum Teamwork;
constexpr Direction reading = Direction::read;
constexpr Direction writing = Direction::write;

constexpr Case cases[] = {
    {"file-open", open_and_close, Sized::no, "Create a file, set a view, close and delete it"},
    {"write-new", write_new, Sized::doubles, "up to 256 blocks from each rank to a new file, per block"},
    {"write", access<writing, independent, whole>, Sized::doubles,
     "MPI_File_write_at, one block for each rank"},
    {"write-all", access<writing, collective, whole>, Sized::doubles, "MPI_File_write_at_all, likewise"},
    {"read", access<reading, independent, whole>, Sized::doubles, "MPI_File_read_at, likewise"},
    {"read-all", access<reading, collective, whole>, Sized::doubles, "MPI_File_read_at_all, likewise"},
    {"write-strided", access<writing, independent, 1>, Sized::doubles,
     "MPI_File_write_at, the ranks' doubles in turn"},
    {"write-all-strided", access<writing, collective, 1>, Sized::doubles, "MPI_File_write_at_all, likewise"},
    {"read-strided", access<reading, independent, 1>, Sized::doubles, "MPI_File_read_at, likewise"},
    {"read-all-strided", access<reading, collective, 1>, Sized::doubles, "MPI_File_read_at_all, likewise"},
    {"write-rows", access<writing, independent, 128>, Sized::doubles,
     "MPI_File_write_at, the ranks' 1 KiB rows in turn"},
    {"write-all-rows", access<writing, collective, 128>, Sized::doubles, "MPI_File_write_at_all, likewise"},
    {"read-rows", access<reading, independent, 128>, Sized::doubles, "MPI_File_read_at, likewise"},
    {"read-all-rows", access<reading, collective, 128>, Sized::doubles, "MPI_File_read_at_all, likewise"},
};

}  // namespace

const Cases file_cases = cases;

}  // namespace bench
