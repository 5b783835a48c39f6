#include <mpi.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "cases.hpp"

namespace bench {
namespace {

enum class Direction { read, write };
enum class Teamwork { independent, collective };

// The length of a run that is a rank's whole message.
constexpr int whole = 0;

// A file in $TMPDIR, or else /tmp, in which the ranks have runs of doubles in turn.
MPI_File open_interleaved(const Trial& trial, int run) {
  int owner = getpid();
  MPI_Bcast(&owner, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const char* folder = std::getenv("TMPDIR");
  const std::string path =
      std::string(folder != nullptr ? folder : "/tmp") + "/skua-bench." + std::to_string(owner);

  MPI_File file = MPI_FILE_NULL;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, path.c_str(),
                MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file);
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
template <Direction direction, Teamwork teamwork, int run>
double access(Trial& trial) {
  constexpr bool collective = teamwork == Teamwork::collective;
  MPI_File file = open_interleaved(trial, run);
  Buffer& data = trial.source(values_of(trial.rank()));
  const auto write = [&] {
    (collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, trial.outgoing(data), trial.doubles(),
                                                             MPI_DOUBLE, MPI_STATUS_IGNORE);
  };
  const auto read = [&] {
    (collective ? MPI_File_read_at_all : MPI_File_read_at)(file, 0, data.data(), trial.doubles(), MPI_DOUBLE,
                                                           MPI_STATUS_IGNORE);
  };
  write();
  const double time = direction == Direction::read ? trial.time(1, read) : trial.time(1, write);

  constexpr double unused_scale = 3;
  data.fill(unused_scale);
  write();
  MPI_Barrier(MPI_COMM_WORLD);
  data.clear();
  read();
  MPI_File_close(&file);
  data.verify(unused_scale);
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
