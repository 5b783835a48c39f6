// Files apart from moving data: modes, sizes, views, pointers, hints and failures.

#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numeric>

#include "tests/conformance/harness/files.hpp"

namespace skua::test {
namespace {

using Files = WithFolder;

TEST_F(Files, OpenKeepsItsModeAndGroup) {
  const Comm reversed = reversed_world();
  constexpr int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY | MPI_MODE_UNIQUE_OPEN;
  File file = open(mode, make_info("file_perm", "0600"), reversed);
  EXPECT_EQ(ask(MPI_File_get_amode, file), mode);
  EXPECT_EQ(world_ranks(Group(ask(MPI_File_get_group, file))), peer_world_ranks(reversed));
  EXPECT_EQ(MPI_File_fromint(MPI_File_toint(file)), file.get());
  EXPECT_EQ(MPI_File_f2c(MPI_File_c2f(file)), file.get());
  EXPECT_EQ(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)), MPI_FILE_NULL);
  MPI_File_close(file.address());
  EXPECT_EQ(file.get(), MPI_FILE_NULL);
  struct stat found{};
  EXPECT_EQ(stat(path.c_str(), &found), 0);
  EXPECT_EQ(found.st_mode & 0777, 0600U);
}

TEST_F(Files, OnlyAFileSystemPrefixIsLeftOutOfAName) {
  path = folder + "/12:30";
  for (const std::string prefix : {"", "ufs:", "NFS:", "lustre:"}) {
    const std::string name = prefix + path;
    MPI_File file =
        ask(MPI_File_open, MPI_COMM_WORLD, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL);
    MPI_File_close(&file);
    if (rank != 0) continue;
    EXPECT_EQ(access(path.c_str(), F_OK), 0);
    MPI_File_delete(name.c_str(), MPI_INFO_NULL);
    EXPECT_NE(access(path.c_str(), F_OK), 0);
  }
}

TEST_F(Files, DeleteOnCloseSurvivesAChangeOfDirectory) {
  const int home = ::open(".", O_PATH);
  EXPECT_EQ(chdir(folder.c_str()), 0);
  File file(ask(MPI_File_open, MPI_COMM_WORLD, "data",
                MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL));
  EXPECT_EQ(fchdir(home), 0);
  close(home);
  EXPECT_EQ(access(path.c_str(), F_OK), 0);
  file = File();
  EXPECT_NE(access(path.c_str(), F_OK), 0);
}

TEST_F(Files, AppendStartsBothPointersAtTheEnd) {
  store(Bytes(13));
  const File file = open(MPI_MODE_WRONLY | MPI_MODE_APPEND);
  EXPECT_EQ(ask(MPI_File_get_position, file), 13);
  EXPECT_EQ(ask(MPI_File_get_position_shared, file), 13);
  MPI_File_write_at_all(file, 0, "x", 1, MPI_CHAR, &status);
  EXPECT_EQ(stored()[0], 'x');
}

TEST_F(Files, SizesChangeAndDataStays) {
  store(Bytes{1, 2, 3, 4});
  const File file = open();
  MPI_File_preallocate(file, 0);
  MPI_File_preallocate(file, 2);
  EXPECT_EQ(ask(MPI_File_get_size, file), 4);
  MPI_File_set_size(file, 3);
  MPI_File_preallocate(file, 5);
  MPI_File_set_size(file, 6);
  MPI_File_sync(file);
  EXPECT_EQ(stored(), Bytes({1, 2, 3, 0, 0, 0}));
}

TEST_F(Files, PointersCountEtypesInAViewWithHoles) {
  const File file = open();
  const Type filetype = every(5, 1, 2, MPI_INT);
  MPI_File_set_view(file, 100, MPI_INT, filetype, "internal", MPI_INFO_NULL);
  EXPECT_EQ(ask(MPI_File_get_byte_offset, file, 3), 128);

  // The etypes start at bytes 104, 108, 124, 128 and 144.
  for (const auto& [bytes, end] :
       {std::pair(0, 0), {104, 0}, {105, 1}, {112, 2}, {124, 2}, {128, 3}, {140, 4}}) {
    MPI_File_set_size(file, bytes);
    MPI_File_seek(file, 0, MPI_SEEK_END);
    MPI_File_seek_shared(file, 1, MPI_SEEK_END);
    EXPECT_EQ(ask(MPI_File_get_position, file), end) << bytes;
    EXPECT_EQ(ask(MPI_File_get_position_shared, file), end + 1) << bytes;
  }
  MPI_File_seek(file, -3, MPI_SEEK_CUR);
  MPI_File_seek_shared(file, -3, MPI_SEEK_CUR);
  EXPECT_EQ(ask(MPI_File_get_position, file), 1);
  EXPECT_EQ(ask(MPI_File_get_position_shared, file), 2);

  MPI_Offset displacement = 0;
  MPI_Datatype etype = MPI_DATATYPE_NULL;
  Type given;
  char representation[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &displacement, &etype, given.address(), representation);
  EXPECT_EQ(displacement, 100);
  EXPECT_EQ(etype, MPI_INT);
  EXPECT_STREQ(representation, "internal");
  MPI_File_set_view(file, 0, etype, given, representation, MPI_INFO_NULL);
  EXPECT_EQ(ask(MPI_File_get_byte_offset, file, 3), 28);
  EXPECT_EQ(ask(MPI_File_get_position, file) + ask(MPI_File_get_position_shared, file), 0);
}

TEST_F(Files, ASequentialViewStartsAtTheSharedPointer) {
  const File file = open(MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  for (int part = 0; part < 3; ++part) {
    const int value = part * size + rank;
    MPI_File_write_ordered(file, &value, 1, MPI_INT, &status);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  }
  EXPECT_EQ(stored<int>(), first_integers(3 * size));
}

// A long has 4 bytes in external32. What a constructor was given in bytes does not shrink with it.
TEST_F(Files, ExtentsInAFileFollowEveryConstructor) {
  const File file = open();
  EXPECT_EQ(ask(MPI_File_get_type_extent, file, MPI_LONG), 8);
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
  EXPECT_EQ(ask(MPI_File_get_type_extent_c, file, MPI_DOUBLE_INT), 12);

  const int lengths[] = {1, 2};
  const int places[] = {0, 5};
  const MPI_Aint addresses[] = {0, 41};
  const MPI_Count large_lengths[] = {1, 2};
  const MPI_Count large_addresses[] = {0, 41};
  const MPI_Datatype members[] = {MPI_DOUBLE, MPI_LONG};
  const int sizes[] = {4, 6};
  const int distributions[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
  const int arguments[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
  const std::pair<MPI_Datatype, MPI_Aint> cases[] = {
      {ask(MPI_Type_dup, MPI_LONG), 4},
      {ask(MPI_Type_contiguous, 3, MPI_LONG), 12},
      {ask(MPI_Type_vector, 2, 3, 5, MPI_LONG), 32},
      {ask(MPI_Type_vector_c, 2, 3, 5, MPI_LONG), 32},
      {ask(MPI_Type_create_hvector, 2, 3, 50, MPI_LONG), 62},
      {ask(MPI_Type_indexed, 2, lengths, places, MPI_LONG), 28},
      {ask(MPI_Type_create_indexed_block, 2, 3, places, MPI_LONG), 32},
      {ask(MPI_Type_create_hindexed, 2, lengths, addresses, MPI_LONG), 49},
      {ask(MPI_Type_create_hindexed_block, 2, 3, addresses, MPI_LONG), 53},
      {ask(MPI_Type_create_struct, 2, lengths, addresses, members), 49},
      {ask(MPI_Type_create_struct_c, 2, large_lengths, large_addresses, members), 49},
      {ask(MPI_Type_create_resized, MPI_LONG, 2, 19), 19},
      {ask(MPI_Type_create_subarray, 2, sizes, lengths, lengths, MPI_ORDER_FORTRAN, MPI_LONG), 96},
      {ask(MPI_Type_create_darray, 2, 1, 2, sizes, distributions, arguments, lengths, MPI_ORDER_C, MPI_LONG),
       96},
  };
  for (const auto& each : cases) {
    EXPECT_EQ(ask(MPI_File_get_type_extent, file, Type(each.first)), each.second) << &each - cases;
  }
}

TEST_F(Files, HintsInEffectAreReported) {
  const File file =
      open(MPI_MODE_CREATE | MPI_MODE_RDWR, hints({{"cb_nodes", "999"},
                                                   {"romio_cb_read", " Enable"},
                                                   {"colour", "red"},
                                                   {"mpi_assert_memory_alloc_kinds", "system"}}));
  MPI_File_set_info(file,
                    hints({{"cb_buffer_size", rank == 0 ? "65536" : "1"}, {"romio_cb_read", "perhaps"}}));
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", make_info("romio_ds_write", "disable"));
  const Info used(ask(MPI_File_get_info, file));
  EXPECT_EQ(info_value(used, "filename"), path);
  EXPECT_EQ(info_value(used, "cb_nodes"), text(size));
  EXPECT_EQ(info_value(used, "cb_buffer_size"), "65536");
  EXPECT_EQ(info_value(used, "romio_cb_read"), "enable");
  EXPECT_EQ(info_value(used, "romio_ds_write"), "disable");
  EXPECT_EQ(info_value(used, "mpi_memory_alloc_kinds"), "mpi,system");
  EXPECT_EQ(info_value(used, "mpi_assert_memory_alloc_kinds"), "system");
  EXPECT_EQ(info_value(used, "colour"), "(absent)");
}

int count_nodes() {
  const Comm node(ask(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL));
  return reduce_int(ask(MPI_Comm_rank, node) == 0 ? 1 : 0, MPI_SUM);
}

TEST_F(Files, SeveralNodesHaveAnAggregatorEach) {
  const int nodes = count_nodes();
  const Info used(ask(MPI_File_get_info, open()));
  EXPECT_EQ(info_value(used, "cb_nodes"), text(nodes == 1 ? size : nodes));
}

TEST_F(Files, TheSharedPointerGivesEachPlaceOnce) {
  constexpr int turns = 100;
  const File file = open();
  for (int turn = 0; turn < turns; ++turn) {
    const int value = rank * turns + turn;
    MPI_File_write_shared(file, &value, 1, MPI_INT, &status);
  }
  Ints found = stored<int>();
  EXPECT_EQ(ask(MPI_File_get_position_shared, file), MPI_Offset{4} * turns * size);
  std::ranges::sort(found);
  Ints expected(turns * size);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(same(found, expected));
}

TEST_F(Files, TheSharedPointerOwesNothingToAnEarlierFile) {
  for (int turn = 0; turn < 3; ++turn) {
    const File file = open();
    EXPECT_EQ(ask(MPI_File_get_position_shared, file), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_write_shared(file, &turn, 1, MPI_INT, &status);
  }
}

class FileFailures : public WithFolder {
 protected:
  FileFailures() { MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN); }

  static testing::AssertionResult fails(int code, int expected, const std::string& mention = "") {
    const std::string message = error_string(code);
    if (error_class(code) == expected && message.find(mention) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << message;
  }

  static int try_open(const std::string& name, int mode, MPI_Comm comm = MPI_COMM_WORLD) {
    File file;
    return MPI_File_open(comm, name.c_str(), mode, MPI_INFO_NULL, file.address());
  }

  // Only the last rank writes, more than there is room for, and all must hear of it.
  void expect_no_space_for(int bytes) {
    const Bytes contents(bytes, 1);
    const int count = rank == size - 1 ? bytes : 0;
    const Type strided = every(16, 0, 8, MPI_BYTE);
    for (const char* mapped : {"true", "false"}) {
      for (MPI_Datatype filetype : {MPI_BYTE, strided.get()}) {
        const File file = open(MPI_MODE_CREATE | MPI_MODE_WRONLY, make_info("skua_mapped_writes", mapped));
        MPI_File_set_view(file, 0, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
        EXPECT_TRUE(fails(MPI_File_write_at(file, 0, contents.data(), bytes, MPI_BYTE, &status),
                          MPI_ERR_NO_SPACE, path));
        EXPECT_TRUE(fails(MPI_File_write_at_all(file, 0, contents.data(), count, MPI_BYTE, &status),
                          MPI_ERR_NO_SPACE, path));
        MPI_Request request = ask(MPI_File_iwrite_at_all, file, 0, contents.data(), count, MPI_BYTE);
        EXPECT_TRUE(fails(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE));
        EXPECT_EQ(MPI_File_write_ordered_begin(file, contents.data(), count, MPI_BYTE), MPI_SUCCESS);
        EXPECT_TRUE(fails(MPI_File_write_ordered_end(file, contents.data(), &status), MPI_ERR_NO_SPACE));
      }
    }
  }

  int data[4] = {};
};

TEST_F(FileFailures, Opening) {
  constexpr int create = MPI_MODE_CREATE | MPI_MODE_RDWR;
  for (const int mode : {0, MPI_MODE_RDONLY | MPI_MODE_RDWR, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                         create | MPI_MODE_SEQUENTIAL, create | 1 << 20}) {
    EXPECT_TRUE(fails(try_open(path, mode), MPI_ERR_AMODE)) << mode;
  }
  if (size > 1) {
    EXPECT_TRUE(fails(try_open(path, rank == 0 ? create : MPI_MODE_RDONLY), MPI_ERR_NOT_SAME, "amode"));
    EXPECT_TRUE(fails(try_open(path, create, uneven_intercommunicator()), MPI_ERR_COMM));
  }
  EXPECT_TRUE(fails(try_open(path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE, path));
  EXPECT_TRUE(fails(MPI_File_delete(path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, path));
  EXPECT_TRUE(fails(try_open(folder, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE));
  EXPECT_TRUE(fails(try_open(std::string(5000, 'x'), create), MPI_ERR_BAD_FILE));
  EXPECT_TRUE(fails(try_open("", create), MPI_ERR_BAD_FILE));
  store(Bytes());
  EXPECT_TRUE(fails(try_open(path, create | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS));
  EXPECT_TRUE(fails(try_open(rank == size - 1 ? path + "2" : path, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE));
  EXPECT_TRUE(fails(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE, "MPI_FILE_NULL"));
}

TEST_F(FileFailures, NodesThatShareNoFileSystemAreTold) {
  if (count_nodes() == 1) GTEST_SKIP() << "there is one node";
  const std::string name = rank == size - 1 ? folder + "/elsewhere" : path;
  EXPECT_TRUE(fails(try_open(name, MPI_MODE_CREATE | MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE, "do not share"));
}

TEST_F(FileFailures, OneRankLacksPermission) {
  constexpr uid_t nobody = 65534;
  store(Bytes());
  const bool drops = rank == size - 1;
  if (drops) chmod(path.c_str(), 0);
  const uid_t before = drops ? setfsuid(nobody) : 0;
  const bool barred = reduce_int(drops && ::open(path.c_str(), O_RDONLY) < 0, MPI_MAX) != 0;
  if (barred) {
    EXPECT_TRUE(fails(try_open(path, MPI_MODE_RDONLY), MPI_ERR_ACCESS, path));
    EXPECT_TRUE(fails(try_open(path, MPI_MODE_CREATE | MPI_MODE_WRONLY), MPI_ERR_ACCESS, path));
  }
  if (drops) setfsuid(before);
  if (!barred) GTEST_SKIP() << "this user can open any file and cannot become another";
}

TEST_F(FileFailures, TheModeForbids) {
  store(Bytes(16));
  EXPECT_TRUE(fails(MPI_File_write(open(MPI_MODE_RDONLY), data, 1, MPI_INT, &status), MPI_ERR_READ_ONLY));
  EXPECT_TRUE(fails(MPI_File_set_size(open(MPI_MODE_RDONLY), 0), MPI_ERR_READ_ONLY));
  EXPECT_TRUE(fails(MPI_File_read_all(open(MPI_MODE_WRONLY), data, 1, MPI_INT, &status), MPI_ERR_ACCESS));
  const File file = open(MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL);
  EXPECT_TRUE(fails(MPI_File_read_at(file, 0, data, 1, MPI_INT, &status), MPI_ERR_UNSUPPORTED_OPERATION));
  EXPECT_TRUE(fails(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION));
  EXPECT_TRUE(fails(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG));
}

TEST_F(FileFailures, BadArgumentsChangeNothing) {
  const File file = open();
  MPI_File_set_view(file, 8, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  const auto view_with = [&](MPI_Offset displacement, MPI_Datatype filetype, const char* representation) {
    const bool last = rank == size - 1;
    return MPI_File_set_view(file, last ? displacement : 0, MPI_INT, last ? filetype : MPI_INT,
                             last ? representation : "native", MPI_INFO_NULL);
  };
  for (const auto starts : {std::array{-2, 2}, {5, 0}, {0, 1}}) {
    const Type filetype = committed(ask(MPI_Type_create_indexed_block, 2, 2, starts.data(), MPI_INT));
    EXPECT_TRUE(fails(view_with(0, filetype, "native"), MPI_ERR_IO, "filetype"));
  }
  EXPECT_TRUE(fails(view_with(-5, MPI_INT, "native"), MPI_ERR_ARG, "-5"));
  EXPECT_TRUE(fails(view_with(0, MPI_SHORT, "native"), MPI_ERR_ARG, "multiple"));
  EXPECT_TRUE(fails(view_with(0, MPI_INT, "roman"), MPI_ERR_UNSUPPORTED_DATAREP, "roman"));
  EXPECT_TRUE(
      fails(MPI_File_write_at_all(file, rank == 0 ? -7 : 0, data, 0, MPI_INT, &status), MPI_ERR_ARG, "-7"));
  EXPECT_TRUE(fails(MPI_File_write_at(file, INT64_MAX / 2, data, 1, MPI_INT, &status), MPI_ERR_ARG));
  EXPECT_TRUE(fails(MPI_File_write(file, data, 3, MPI_BYTE, &status), MPI_ERR_TYPE, "multiple"));
  EXPECT_TRUE(fails(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG, "-1"));
  EXPECT_TRUE(fails(MPI_File_seek_shared(file, -1, MPI_SEEK_END), MPI_ERR_ARG, "-1"));
  EXPECT_TRUE(fails(MPI_File_seek(file, 0, 77), MPI_ERR_ARG, "77"));
  EXPECT_TRUE(fails(MPI_File_set_size(file, -3), MPI_ERR_ARG, "-3"));
  if (size > 1) {
    EXPECT_TRUE(fails(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME));
    EXPECT_TRUE(fails(MPI_File_set_atomicity(file, rank), MPI_ERR_NOT_SAME));
  }
  EXPECT_TRUE(fails(MPI_File_read_all_end(file, data, &status), MPI_ERR_IO, "split"));
  MPI_File_read_all_begin(file, data, 0, MPI_INT);
  EXPECT_TRUE(fails(MPI_File_read_all_begin(file, data, 1, MPI_INT), MPI_ERR_IO, "split"));
  EXPECT_TRUE(fails(MPI_File_write_all_end(file, data, &status), MPI_ERR_IO, "split"));
  EXPECT_EQ(MPI_File_read_all_end(file, data, &status), MPI_SUCCESS);
  EXPECT_EQ(ask(MPI_File_get_byte_offset, file, ask(MPI_File_get_position, file) + 1), 12);
  EXPECT_EQ(ask(MPI_File_get_size, file), 0);
}

TEST_F(FileFailures, Conversions) {
  const auto extent = [](MPI_Datatype, MPI_Aint* bytes, void*) -> int {
    *bytes = sizeof(int);
    return MPI_SUCCESS;
  };
  const auto refuse = [](void*, MPI_Datatype, int, void*, MPI_Offset, void*) -> int { return MPI_ERR_OTHER; };
  EXPECT_TRUE(fails(MPI_Register_datarep("native", refuse, refuse, extent, nullptr), MPI_ERR_DUP_DATAREP));
  EXPECT_EQ(MPI_Register_datarep("one way", refuse, MPI_CONVERSION_FN_NULL, extent, nullptr), MPI_SUCCESS);
  const File file = open();
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "one way", MPI_INFO_NULL);
  EXPECT_EQ(MPI_File_write_at(file, rank, &rank, 1, MPI_INT, &status), MPI_SUCCESS);
  EXPECT_TRUE(fails(MPI_File_read_at(file, rank, data, 1, MPI_INT, &status), MPI_ERR_CONVERSION));
  EXPECT_TRUE(fails(MPI_File_write(file, data, 1, MPI_DOUBLE, &status), MPI_ERR_CONVERSION, "MPI_DOUBLE"));
  MPI_File_set_view(file, 0, MPI_LONG, MPI_LONG, "external32", MPI_INFO_NULL);
  const long wide = 1L << 40;
  EXPECT_TRUE(
      fails(MPI_File_write_all(file, &wide, rank == 0 ? 1 : 0, MPI_LONG, &status), MPI_ERR_CONVERSION));
  EXPECT_EQ(stored<int>(), first_integers(size));
}

TEST_F(FileFailures, ADeviceThatIsAlwaysFull) {
  if (rank == 0) {
    EXPECT_EQ(symlink("/dev/full", path.c_str()), 0);
  }
  expect_no_space_for(KiB);
}

TEST_F(FileFailures, TheFileSizeLimit) {
  store(Bytes());
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  // The ranks' shared memory and their output count as files too.
  constexpr int limit = 2 * MiB;
  const rlimit lowered{limit, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &lowered);
  const File file = open();
  const Bytes contents(100);
  EXPECT_TRUE(
      fails(MPI_File_write_at_all(file, limit - 50, contents.data(), rank == 0 ? 100 : 0, MPI_BYTE, &status),
            MPI_ERR_NO_SPACE, "ulimit"));
  EXPECT_TRUE(fails(MPI_File_set_size(file, limit + 1), MPI_ERR_NO_SPACE, "ulimit"));
  EXPECT_TRUE(fails(MPI_File_preallocate(file, limit + 1), MPI_ERR_NO_SPACE, "ulimit"));
  MPI_File_set_view(file, limit - 50, MPI_BYTE, every(2, 0, 1, MPI_BYTE), "native", MPI_INFO_NULL);
  EXPECT_TRUE(
      fails(MPI_File_write(file, contents.data(), 100, MPI_BYTE, &status), MPI_ERR_NO_SPACE, "ulimit"));
  setrlimit(RLIMIT_FSIZE, &before);
}

// with_tiny_shm.sh makes a small file system of /dev/shm.
TEST_F(FileFailures, ADiskThatFillsUp) {
  if (!folder.starts_with("/dev/shm/")) GTEST_SKIP() << "needs TEST_TMPDIR=/dev/shm/ in with_tiny_shm.sh";
  expect_no_space_for(100 * KiB);
  EXPECT_TRUE(fails(MPI_File_preallocate(open(), MiB), MPI_ERR_NO_SPACE));
}

struct Heard {
  MPI_File file;
  int error_class;

  bool operator==(const Heard&) const = default;
};
std::vector<Heard> heard;

void note_and_forgive(MPI_File* file, int* code, ...) {
  heard.push_back({*file, error_class(*code)});
  *code = MPI_SUCCESS;
}

TEST_F(FileFailures, HandlersHearOfCallsRequestsAndClosing) {
  File earlier = open(MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE);
  const Errhandler handler(ask(MPI_File_create_errhandler, note_and_forgive));
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  const File full(ask(MPI_File_open, MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL));
  EXPECT_EQ(Errhandler(ask(MPI_File_get_errhandler, full)).get(), handler.get());
  EXPECT_EQ(Errhandler(ask(MPI_File_get_errhandler, earlier)).get(), MPI_ERRORS_RETURN);
  EXPECT_EQ(try_open(path + "2", MPI_MODE_RDONLY), MPI_SUCCESS);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);

  MPI_File_call_errhandler(full, MPI_ERR_QUOTA);
  MPI_Request request = ask(MPI_File_iwrite, full, data, 1, MPI_INT);
  MPI_Wait(&request, &status);
  MPI_File_set_errhandler(earlier, handler);
  MPI_File closed = earlier;
  if (rank == 0) unlink(path.c_str());
  MPI_File_close(earlier.address());
  EXPECT_EQ(earlier.get(), MPI_FILE_NULL);
  const std::vector<Heard> expected = {{MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE},
                                       {full, MPI_ERR_QUOTA},
                                       {full, MPI_ERR_NO_SPACE},
                                       {closed, MPI_ERR_NO_SUCH_FILE}};
  EXPECT_EQ(heard, expected);
  EXPECT_TRUE(fails(MPI_File_sync(closed), MPI_ERR_FILE));
}

using HugeFiles = WithFolder;

TEST_F(HugeFiles, OneCallMovesMoreThan2GiB) {
  constexpr MPI_Count bytes = (MPI_Count{1} << 31) + 12345;
  // Pages that are only read take no memory.
  const std::unique_ptr<char, decltype(&std::free)> memory(static_cast<char*>(std::calloc(bytes, 1)),
                                                           std::free);
  char* const last = memory.get() + bytes - 1;
  const File file = open();
  *last = 'z';
  MPI_File_write_all_c(file, memory.get(), bytes, MPI_CHAR, &status);
  EXPECT_EQ(ask(MPI_Get_count_c, &status, MPI_CHAR), bytes);
  EXPECT_EQ(ask(MPI_File_get_position, file), bytes);
  MPI_File_read_at_c(file, 1, memory.get(), bytes, MPI_CHAR, &status);
  EXPECT_EQ(ask(MPI_Get_count_c, &status, MPI_CHAR), bytes - 1);
  EXPECT_EQ(last[-1], 'z');
}

}  // namespace
}  // namespace skua::test
