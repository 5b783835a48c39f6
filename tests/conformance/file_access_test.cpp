// Reading and writing files: every form of call, every algorithm, and every representation.

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <functional>
#include <numeric>
#include <random>
#include <thread>

#include "tests/conformance/harness/files.hpp"

namespace skua::test {
namespace {

using Access = WithFolder;

enum class Placement { offset, individual, shared, ordered };

// A way to read or write that ends with a status. It ignores the offset unless it takes one.
struct Way {
  std::string name;
  Placement placement;
  std::function<void(MPI_File, MPI_Offset, void*, int, MPI_Datatype, MPI_Status*)> run;
};

// `finish` gets the file, the buffer, the status, and a function that makes the call with its last arguments.
template <Placement placement>
void add_ways(std::vector<Way>& ways, const std::string& name, auto small, auto large, auto finish) {
  const auto add = [&](const char* suffix, auto function) {
    ways.push_back({name + suffix, placement,
                    [=](MPI_File file, [[maybe_unused]] MPI_Offset offset, void* data, int count,
                        MPI_Datatype type, MPI_Status* status) {
                      finish(file, data, status, [&](auto... last) {
                        if constexpr (placement == Placement::offset) {
                          function(file, offset, data, count, type, last...);
                        } else {
                          function(file, data, count, type, last...);
                        }
                      });
                    }});
  };
  add("", small);
  add("_c", large);
}

constexpr auto blocking = [](MPI_File, void*, MPI_Status* status, auto call) { call(status); };
constexpr auto waited = [](MPI_File, void*, MPI_Status* status, auto call) {
  MPI_Request request = MPI_REQUEST_NULL;
  call(&request);
  *status = wait_for(request);
};
auto ended_by(auto end) {
  return [=](MPI_File file, void* data, MPI_Status* status, auto call) {
    call();
    end(file, data, status);
  };
}

#define WAY(placement, name, finish) \
  add_ways<Placement::placement>(ways, #name, MPI_File_##name, MPI_File_##name##_c, finish)

std::vector<Way> ways_to_read() {
  std::vector<Way> ways;
  WAY(offset, read_at, blocking);
  WAY(offset, read_at_all, blocking);
  WAY(offset, iread_at, waited);
  WAY(offset, iread_at_all, waited);
  WAY(offset, read_at_all_begin, ended_by(MPI_File_read_at_all_end));
  WAY(individual, read, blocking);
  WAY(individual, read_all, blocking);
  WAY(individual, iread, waited);
  WAY(individual, iread_all, waited);
  WAY(individual, read_all_begin, ended_by(MPI_File_read_all_end));
  WAY(shared, read_shared, blocking);
  WAY(shared, iread_shared, waited);
  WAY(ordered, read_ordered, blocking);
  WAY(ordered, read_ordered_begin, ended_by(MPI_File_read_ordered_end));
  return ways;
}

std::vector<Way> ways_to_write() {
  std::vector<Way> ways;
  WAY(offset, write_at, blocking);
  WAY(offset, write_at_all, blocking);
  WAY(offset, iwrite_at, waited);
  WAY(offset, iwrite_at_all, waited);
  WAY(offset, write_at_all_begin, ended_by(MPI_File_write_at_all_end));
  WAY(individual, write, blocking);
  WAY(individual, write_all, blocking);
  WAY(individual, iwrite, waited);
  WAY(individual, iwrite_all, waited);
  WAY(individual, write_all_begin, ended_by(MPI_File_write_all_end));
  WAY(shared, write_shared, blocking);
  WAY(shared, iwrite_shared, waited);
  WAY(ordered, write_ordered, blocking);
  WAY(ordered, write_ordered_begin, ended_by(MPI_File_write_ordered_end));
  return ways;
}

// Between them these reach every algorithm.
std::vector<Info> tunings() {
  std::vector<Info> all;
  all.push_back(hints({}));
  all.push_back(
      hints({{"romio_ds_read", "enable"}, {"romio_ds_write", "enable"}, {"ind_rd_buffer_size", "4096"}}));
  all.push_back(hints({{"skua_mapped_writes", "false"}, {"romio_ds_read", "disable"}}));
  all.push_back(hints({{"skua_mapped_writes", "false"},
                       {"romio_ds_write", "enable"},
                       {"ind_wr_buffer_size", "4096"},
                       {"collective_buffering", "false"}}));
  all.push_back(hints({{"romio_cb_read", "enable"},
                       {"romio_cb_write", "enable"},
                       {"cb_buffer_size", "4096"},
                       {"cb_nodes", "2"}}));
  all.push_back(hints({{"skua_locked_access", "true"}, {"romio_cb_write", "enable"}, {"cb_nodes", "1"}}));
  return all;
}

void in_rank_order(const std::function<void()>& step) {
  for (int turn = 0; turn < world_size(); ++turn) {
    if (turn == world_rank()) step();
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// Moves this rank's block, which is the file's block of that number, and checks the status and pointers.
void move_own_block(const Way& way, MPI_File file, Memory& block) {
  const int count = static_cast<int>(block.size() / sizeof(int));
  const MPI_Offset own = MPI_Offset{world_rank()} * count;
  const bool shares = way.placement == Placement::shared || way.placement == Placement::ordered;
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  if (way.placement == Placement::individual) MPI_File_seek(file, own, MPI_SEEK_SET);
  MPI_Status status{};
  const auto run = [&] { way.run(file, own, block.data(), count, MPI_INT, &status); };
  way.placement == Placement::shared ? in_rank_order(run) : run();
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_INT), count);
  EXPECT_EQ(ask(MPI_File_get_position, file), way.placement == Placement::individual ? own + count : 0);
  EXPECT_EQ(ask(MPI_File_get_position_shared, file), shares ? world_size() * count : 0);
}

TEST_F(Access, EveryForm) {
  constexpr int count = 300;
  const File file = open();
  int seed = 0;
  const auto own_part = [&](const Words& all) {
    return Words(&all[rank * count], &all[rank * count] + count);
  };
  for (const Way& way : ways_to_write()) {
    SCOPED_TRACE(way.name);
    const Words all = random_words(size * count, ++seed);
    Memory block(own_part(all));
    move_own_block(way, file, block);
    EXPECT_TRUE(same(stored<std::uint32_t>(), all));
  }
  for (const Way& way : ways_to_read()) {
    SCOPED_TRACE(way.name);
    Memory block(count * sizeof(int));
    move_own_block(way, file, block);
    EXPECT_TRUE(block.holds(own_part(random_words(size * count, seed))));
  }
}

// A filetype whose every tile is dealt out among the ranks in runs, some of them to nobody.
struct RandomTiling {
  RandomTiling(std::mt19937& random, int ranks) : owned(ranks) {
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const int longest = std::array{1, 9, 300, 6000}[below(4)];
    const int runs = 1 + below(std::min(40, 30000 / longest));
    Ints lengths;
    Ints starts;
    for (int run = 0; run < runs; ++run) {
      const int owner = below(ranks + 1);
      const int length = 1 + below(longest);
      if (owner == world_rank()) {
        lengths.push_back(length);
        starts.push_back(extent);
      }
      for (int byte = 0; byte < length && owner < ranks; ++byte) owned[owner].push_back(extent + byte);
      extent += length;
    }
    const Type tile(ask(MPI_Type_indexed, lengths.size(), lengths.data(), starts.data(), MPI_BYTE));
    type = committed(ask(MPI_Type_create_resized, tile, 0, extent));
    displacement = below(5000);
  }

  std::size_t offset_of(int rank, std::size_t position) const {
    const Ints& bytes = owned[rank];
    return displacement + position / bytes.size() * extent + bytes[position % bytes.size()];
  }

  // How many of a rank's bytes lie in a file of this size.
  int count_within(int rank, std::size_t file_size) const {
    int count = 0;
    while (!owned[rank].empty() && offset_of(rank, count) < file_size) ++count;
    return count;
  }

  std::vector<Ints> owned;
  int extent = 0;
  int displacement = 0;
  Type type;
};

TEST_F(Access, RandomViewsAgreeWithAByteModel) {
  const std::vector<Info> infos = tunings();
  const std::vector<Way> reads = ways_to_read();
  const std::vector<Way> writes = ways_to_write();
  constexpr int ways_without_shared_pointer = 20;
  for (int seed = 0; seed < 150 && reduce_int(HasFailure(), MPI_MAX) == 0; ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    std::mt19937 random(seed);
    const RandomTiling tiling(random, size);
    Bytes model = random_bytes(random() % 20000, seed);
    store(model);
    const File file = open(MPI_MODE_RDWR, infos[seed % infos.size()]);
    MPI_File_set_atomicity(file, seed % 7 == 0);
    MPI_File_set_view(file, tiling.displacement, MPI_BYTE, tiling.type, "native", MPI_INFO_NULL);
    const Shape shape = random() % 2 == 0 ? Shape::dense : Shape::strided;
    const auto run = [&](const std::vector<Way>& ways, int start, const Payload& data) {
      MPI_File_seek(file, start, MPI_SEEK_SET);
      ways[random() % ways_without_shared_pointer].run(file, start, data.data(), data.count(), data.type(),
                                                       &status);
      return ask(MPI_Get_count, &status, MPI_BYTE);
    };
    // Every rank draws every rank's stretch, so that all keep the same model.
    const auto draw = [&](int owner) {
      const unsigned room = tiling.count_within(owner, 30000) + 1;
      const int start = static_cast<int>(random() % room);
      return std::pair(start, static_cast<int>(random() % room));
    };

    std::pair<int, int> own;
    for (int owner = 0; owner < size; ++owner) {
      const auto [start, count] = draw(owner);
      if (owner == rank) own = {start, count};
      const Bytes data = random_bytes(count, 1000 + owner);
      if (count != 0) model.resize(std::max(model.size(), tiling.offset_of(owner, start + count - 1) + 1));
      for (int i = 0; i < count; ++i) model[tiling.offset_of(owner, start + i)] = data[i];
    }
    EXPECT_EQ(run(writes, own.first, Payload(random_bytes(own.second, 1000 + rank), shape)), own.second);
    EXPECT_TRUE(same(stored(), model));

    const int visible = tiling.count_within(rank, model.size());
    MPI_File_seek(file, 0, MPI_SEEK_END);
    EXPECT_EQ(ask(MPI_File_get_position, file), visible);

    for (int owner = 0; owner < size; ++owner) {
      if (const auto drawn = draw(owner); owner == rank) own = drawn;
    }
    const auto [start, count] = own;
    const int present = std::clamp(visible - start, 0, count);
    Bytes expected(count, blank_byte);
    for (int i = 0; i < present; ++i) expected[i] = model[tiling.offset_of(rank, start + i)];
    const Payload received(count, shape);
    EXPECT_EQ(run(reads, start, received), present);
    EXPECT_TRUE(received.holds(expected));
  }
}

TEST_F(Access, LargeStridedTransfersCrossEveryWindow) {
  constexpr int block = 200;
  constexpr int bytes = 25'000 * block;
  // The data lies on both sides of a multiple of any power of two that the library may map at a time.
  constexpr MPI_Offset displacement = (MPI_Offset{1} << 32) - 3 * MiB - 1;
  const Type filetype = every(size * block + 8, rank * block, block, MPI_BYTE);
  for (const char* mapped : {"true", "false"}) {
    const File file = open(MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                           make_info("skua_mapped_writes", mapped));
    MPI_File_set_view(file, displacement, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    const Bytes contents = random_bytes(bytes, rank);
    const Payload sent(contents);
    MPI_File_write_all(file, sent.data(), bytes, MPI_BYTE, &status);
    const Payload received(bytes, Shape::strided);
    MPI_File_read_at_all(file, 0, received.data(), 1, received.type(), &status);
    EXPECT_TRUE(received.holds(contents));
  }
}

TEST_F(Access, AStridedReadAfterAWriteSeesAShrunkenFileAndOtherWriters) {
  constexpr int words = 5000;
  constexpr int kept = 3001;
  const File file = open();
  MPI_File_set_view(file, 0, MPI_INT, every(size + 1, rank, 1, MPI_INT), "native", MPI_INFO_NULL);
  const auto read = [&] {
    Ints found(words, -1);
    MPI_File_read_at(file, 0, found.data(), words, MPI_INT, &status);
    found.resize(ask(MPI_Get_count, &status, MPI_INT));
    return found;
  };
  const Ints sevens(words, 7);
  MPI_File_write_at(file, 0, sevens.data(), words, MPI_INT, &status);
  EXPECT_TRUE(same(read(), sevens));
  store(Ints(words * (size + 1), 8));
  EXPECT_TRUE(same(read(), Ints(words, 8)));
  MPI_File_set_size(file, MPI_Offset{kept} * (size + 1) * MPI_Offset{sizeof(int)});
  EXPECT_TRUE(same(read(), Ints(kept, 8)));
}

TEST_F(Access, ABlockThatIsWrittenAgainAndAgainOutlivesTruncation) {
  constexpr int words = 30'001;
  const File file = open();
  for (int round = 1; round <= 6; ++round) {
    if (round == 4) store(Ints(5, -1));
    const Ints own(words, round);
    MPI_File_write_at_all(file, MPI_Offset{rank} * words * MPI_Offset{sizeof(int)}, own.data(), words,
                          MPI_INT, &status);
    EXPECT_TRUE(same(stored<int>(), Ints(words * size, round)));
  }
}

// Each access meets the file in some state between empty and whole, and none may end the rank.
TEST_F(Access, AnotherProgramMayTruncateTheFileDuringAnAccess) {
  constexpr int words = 100'000;
  const File file = open();
  const auto bus_error_handler = [] {
    struct sigaction action{};
    sigaction(SIGBUS, nullptr, &action);
    return action.sa_handler;
  };
  const auto handler_before = bus_error_handler();
  const Ints sevens(words, 7);
  {
    const std::jthread other_program([&](const std::stop_token& stop) {
      while (rank == 0 && !stop.stop_requested()) {
        std::this_thread::sleep_for(std::chrono::microseconds(300));
        std::filesystem::resize_file(path, 0);
      }
    });
    // Rows are long enough for the fallback of one call each to be quick.
    for (const int row : {250, words}) {
      MPI_File_set_view(file, 0, MPI_INT, every(row * size + 1, row * rank, row, MPI_INT), "native",
                        MPI_INFO_NULL);
      Ints found(words);
      for (int round = 0; round < 100; ++round) {
        EXPECT_EQ(MPI_File_write_at(file, 0, sevens.data(), words, MPI_INT, &status), MPI_SUCCESS);
        EXPECT_EQ(MPI_File_read_at(file, 0, found.data(), words, MPI_INT, &status), MPI_SUCCESS);
      }
    }
  }
  EXPECT_EQ(bus_error_handler(), handler_before);
}

TEST_F(Access, MemoryInLongRuns) {
  constexpr int runs = 1100;  // more than one system call takes
  constexpr int run = 1030;
  const Type type = committed(ask(MPI_Type_vector, runs, run, run + 7, MPI_BYTE));
  const File file = open();
  Bytes contents = random_bytes(runs * run, 1);
  Memory sent(contents.size(), {run, run + 7});
  sent.write(contents);
  if (rank == 0) MPI_File_write_at(file, 0, sent.data(), 1, type, &status);
  EXPECT_TRUE(same(stored(), contents));

  constexpr int skipped = 2500;
  Memory received(contents.size(), {run, run + 7});
  MPI_File_read_at(file, skipped, received.data(), 1, type, &status);
  EXPECT_EQ(ask(MPI_Get_count, &status, MPI_BYTE), runs * run - skipped);
  contents.erase(contents.begin(), contents.begin() + skipped);
  contents.resize(runs * run, blank_byte);
  EXPECT_TRUE(received.holds(contents));
}

// Rank 0 writes the even words in one call, while the others write odd ones singly, all growing the file.
TEST_F(Access, SievingSparesAConcurrentContiguousWriter) {
  REQUIRE_RANKS(2);
  constexpr int words = 2000;
  const Type evens = every(2, 0, 1, MPI_INT);
  const auto race = [&](MPI_Info info, MPI_Comm comm) {
    store(Bytes());
    const File file = open(MPI_MODE_WRONLY, info, comm);
    MPI_File_set_view(file, 0, MPI_INT, rank == 0 ? evens.get() : MPI_INT, "native", MPI_INFO_NULL);
    const Ints ones(words, 1);
    MPI_Request others_done = MPI_REQUEST_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int word = rank - 1; word < words && rank != 0; word += size - 1) {
      MPI_File_write_at(file, 2 * word + 1, ones.data(), 1, MPI_INT, &status);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &others_done);
    for (bool again = rank == 0; again; again = !is_complete(others_done)) {
      MPI_File_write_at(file, 0, ones.data(), words, MPI_INT, &status);
    }
    wait_for(others_done);
    EXPECT_TRUE(same(stored<int>(), Ints(2 * words, 1)));
  };
  for (const Info& info : tunings()) race(info, MPI_COMM_WORLD);
  race(MPI_INFO_NULL, MPI_COMM_SELF);
  race(make_info("skua_mapped_writes", "false"), MPI_COMM_SELF);
}

TEST_F(Access, AtomicModeNeverShowsHalfAWrite) {
  constexpr int words = 3000;
  const File file = open();
  EXPECT_FALSE(ask(MPI_File_get_atomicity, file));
  MPI_File_set_atomicity(file, 1);
  EXPECT_TRUE(ask(MPI_File_get_atomicity, file));
  MPI_File_set_view(file, 0, MPI_INT, every(100, 0, 3, MPI_INT), "native", MPI_INFO_NULL);
  for (int round = 0; round < 50; ++round) {
    Ints data(words, round * size + rank);
    MPI_File_write_at(file, 0, data.data(), words, MPI_INT, &status);
    MPI_File_read_at(file, 0, data.data(), words, MPI_INT, &status);
    EXPECT_TRUE(same(data, Ints(words, data[0])));
  }
}

// Each rank starts its accesses only when the one before has started its own.
TEST_F(Access, NonblockingCollectivesWaitForNobodyAndOutliveTheirTypes) {
  for (const Info& info : tunings()) {
    store(Bytes());
    const File file = open(MPI_MODE_RDWR, info);
    MPI_File_set_view(file, 0, MPI_INT, every(size, rank, 1, MPI_INT), "native", MPI_INFO_NULL);
    const Ints data = {rank, size + rank, 2 * size + rank, 3 * size + rank};
    Requests requests(2);
    if (rank != 0) receive_int(rank - 1, 0);
    for (int half : {0, 1}) {
      const Type pair = committed(ask(MPI_Type_contiguous, 2, MPI_INT));
      MPI_File_iwrite_all(file, &data[2 * half], 1, pair, &requests[half]);
    }
    if (rank + 1 != size) send_int(0, rank + 1, 0);
    wait_for(requests);
    EXPECT_EQ(stored<int>(), first_integers(4 * size));
  }
}

TEST_F(Access, ThreadsShareAFileAndItsPointers) {
  if (ask(MPI_Query_thread) != MPI_THREAD_MULTIPLE) GTEST_SKIP() << "needs MPI_THREAD_MULTIPLE";
  constexpr int threads = 4;
  constexpr int records = 50;
  constexpr int words = 16;
  const File file = open();
  MPI_File_set_view(file, 0, MPI_INT, every(2, 1, 1, MPI_INT), "native", MPI_INFO_NULL);
  std::vector<std::thread> team;
  team.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    team.emplace_back([&, thread] {
      for (int record = 0; record < records; ++record) {
        const Ints data(words, (rank * threads + thread) * records + record);
        MPI_Request request = ask(MPI_File_iwrite_shared, file, data.data(), words, MPI_INT);
        wait_for(request);
      }
    });
  }
  for (std::thread& thread : team) thread.join();

  const Ints contents = stored<int>();
  Ints written;
  for (std::size_t word = 1; word < contents.size(); word += 2) {
    if (word % (2 * words) == 1) written.push_back(contents[word]);
    ASSERT_EQ(contents[word], written.back());
  }
  std::sort(written.begin(), written.end());
  EXPECT_EQ(written, first_integers(size * threads * records));
}

TEST_F(Access, AViewThatOverlapsItselfCanBeRead) {
  store(first_integers(7));
  const int lengths[] = {3, 1};
  const int starts[] = {0, 1};
  const Type filetype = committed(ask(MPI_Type_indexed, 2, lengths, starts, MPI_INT));
  for (const Info& info : tunings()) {
    const File file = open(MPI_MODE_RDONLY, info);
    MPI_File_set_view(file, 0, MPI_INT, filetype, "native", MPI_INFO_NULL);
    Ints data(12, -1);
    MPI_File_read_all(file, data.data(), 12, MPI_INT, &status);
    EXPECT_EQ(data, Ints({0, 1, 2, 1, 3, 4, 5, 4, 6, -1, -1, -1}));
    EXPECT_EQ(ask(MPI_Get_count, &status, MPI_INT), 9);
  }
}

TEST_F(Access, External32IsBigEndianAndScalesTheFiletype) {
  for (const Info& info : tunings()) {
    store(Bytes());
    const File file = open(MPI_MODE_RDWR, info);
    MPI_File_set_view(file, 0, MPI_LONG, every(size, rank, 1, MPI_LONG), "external32", MPI_INFO_NULL);
    const Memory sent(std::vector<long>{0x01020300 + rank, -1 - rank});
    MPI_File_write_all(file, sent.data(), 2, MPI_LONG, &status);
    EXPECT_EQ(ask(MPI_Get_count, &status, MPI_LONG), 2);
    Bytes expected;
    for (int owner = 0; owner < size; ++owner)
      expected.insert(expected.end(), {1, 2, 3, static_cast<std::uint8_t>(owner)});
    for (std::uint8_t last = 255; last > 255 - size; --last)
      expected.insert(expected.end(), {255, 255, 255, last});
    EXPECT_EQ(stored(), expected);

    const Memory received(std::vector<long>{7, 7, 7});
    MPI_File_read_at_all(file, 0, received.data(), 1, committed(ask(MPI_Type_contiguous, 3, MPI_LONG)),
                         &status);
    EXPECT_EQ(ask(MPI_Get_count, &status, MPI_LONG), 2);
    EXPECT_TRUE(received.holds(std::vector<long>{0x01020300 + rank, -1 - rank, 7}));
  }
}

// A representation that holds each int in two bytes. Its buffers here have an int in every other place.
template <class Count, bool writing>
int convert_shorts(void* user, MPI_Datatype /*type*/, Count count, void* in_file, MPI_Offset position,
                   void* calls) {
  ++*static_cast<int*>(calls);
  for (Count item = 0; item < count; ++item) {
    int& wide = static_cast<int*>(user)[2 * (position + item)];
    short& narrow = static_cast<short*>(in_file)[item];
    writing ? narrow = static_cast<short>(wide) : wide = narrow;
  }
  return MPI_SUCCESS;
}

int extent_of_short(MPI_Datatype type, MPI_Aint* extent, void* /*state*/) {
  *extent = sizeof(short);
  return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

TEST_F(Access, RegisteredRepresentations) {
  static int calls = 0;
  MPI_Register_datarep("shorts", convert_shorts<int, false>, convert_shorts<int, true>, extent_of_short,
                       &calls);
  MPI_Register_datarep_c("shorts_c", convert_shorts<MPI_Count, false>, convert_shorts<MPI_Count, true>,
                         extent_of_short, &calls);
  const Type spaced = committed(ask(MPI_Type_vector, 3, 1, 2, MPI_INT));
  const File file = open();
  for (const char* name : {"shorts", "shorts_c"}) {
    MPI_File_set_size(file, 0);
    MPI_File_set_view(file, 0, MPI_INT, every(size, rank, 1, MPI_INT), name, MPI_INFO_NULL);
    const Memory sent(Ints{rank, -9, size + rank, -9, 2 * size + rank});
    MPI_File_write_all(file, sent.data(), 1, spaced, &status);
    const std::vector<short> contents = stored<short>();
    EXPECT_EQ(Ints(contents.begin(), contents.end()), first_integers(3 * size));

    const Memory received(Ints(5, -1));
    MPI_File_read_at(file, 1, received.data(), 1, spaced, &status);
    EXPECT_EQ(ask(MPI_Get_elements, &status, spaced), 2);
    EXPECT_TRUE(received.holds(Ints{size + rank, -1, 2 * size + rank, -1, -1}));
  }
  EXPECT_EQ(calls, 4);
}

}  // namespace
}  // namespace skua::test
