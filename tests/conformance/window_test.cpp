// Windows as objects: their memory, attributes, hints and errors.

#include "tests/conformance/harness/window.hpp"

#include <dirent.h>

#include <cstdlib>

namespace skua::test {
namespace {

#define EXPECT_CLASS(call, expected) EXPECT_EQ(error_class(call), expected)

using AnyWindow = ForEachWindowKind;
INSTANTIATE_TEST_SUITE_P(, AnyWindow, all_window_kinds(), window_kind_name);

template <class T>
T* attribute(MPI_Win win, int keyval) {
  T* value = nullptr;
  return ask(MPI_Win_get_attr, win, keyval, &value) ? value : nullptr;
}

struct Shared {
  Shared(MPI_Win win, int rank) { MPI_Win_shared_query(win, rank, &bytes, &unit, &base); }

  char* base = nullptr;
  MPI_Aint bytes = -1;
  int unit = -1;
};

int put_int(int rank, MPI_Aint displacement, MPI_Win win) {
  static const int value = 5;
  return MPI_Put(&value, 1, MPI_INT, rank, displacement, 1, MPI_INT, win);
}

bool is_dynamic(WindowKind kind) { return kind == WindowKind::dynamic || kind == WindowKind::dynamic_mapped; }

TEST_P(AnyWindow, DescribesItself) {
  const TestWindow window(GetParam(), 10);
  constexpr int flavors[] = {MPI_WIN_FLAVOR_CREATE,  MPI_WIN_FLAVOR_DYNAMIC,  MPI_WIN_FLAVOR_CREATE,
                             MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED};
  const bool dynamic = is_dynamic(GetParam());
  EXPECT_EQ(attribute<void>(window, MPI_WIN_BASE), dynamic ? MPI_BOTTOM : window.base());
  EXPECT_EQ(*attribute<MPI_Aint>(window, MPI_WIN_SIZE), dynamic ? 0 : 40);
  EXPECT_EQ(*attribute<int>(window, MPI_WIN_DISP_UNIT), dynamic ? 1 : 4);
  EXPECT_EQ(*attribute<int>(window, MPI_WIN_CREATE_FLAVOR), flavors[static_cast<int>(GetParam())]);
  EXPECT_EQ(*attribute<int>(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  EXPECT_EQ(world_ranks(Group(ask(MPI_Win_get_group, window))), first_integers(world_size()));
  EXPECT_EQ(MPI_Win_fromint(MPI_Win_toint(window)), static_cast<MPI_Win>(window));
  EXPECT_EQ(MPI_Win_f2c(MPI_Win_c2f(window)), static_cast<MPI_Win>(window));
}

TEST(Window, HasANameAndHints) {
  void* base = nullptr;
  const Win win(ask(MPI_Win_allocate_c, 8, 1, make_info("no_locks", "true").get(), MPI_COMM_WORLD, &base));
  char name[MPI_MAX_OBJECT_NAME];
  EXPECT_EQ(ask(MPI_Win_get_name, win.get(), name), 0);
  MPI_Win_set_name(win, "halo");
  EXPECT_EQ(ask(MPI_Win_get_name, win.get(), name), 4);
  EXPECT_STREQ(name, "halo");

  MPI_Win_set_info(win, make_info("accumulate_ordering", "rar,waw"));
  MPI_Win_set_info(win, make_info("accumulate_ordering", "rar,"));
  MPI_Win_set_info(win, make_info("unknown", "true"));
  const Info used(ask(MPI_Win_get_info, win.get()));
  EXPECT_EQ(info_value(used, "no_locks"), "true");
  EXPECT_EQ(info_value(used, "accumulate_ordering"), "rar,waw");
  EXPECT_EQ(info_value(used, "accumulate_ops"), "same_op_no_op");
  EXPECT_EQ(info_value(used, "mpi_memory_alloc_kinds"), "mpi,system");
  EXPECT_EQ(info_value(used, "unknown"), "(absent)");
}

TEST(Window, DeletesItsAttributes) {
  const auto count_deletion = [](MPI_Win, int, void* value, void*) {
    ++*static_cast<int*>(value);
    return int{MPI_SUCCESS};
  };
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &keyval, nullptr);
  int deletions = 0;
  Win win(ask(MPI_Win_create_dynamic, MPI_INFO_NULL, MPI_COMM_WORLD));
  MPI_Win_set_attr(win, keyval, &deletions);
  EXPECT_EQ(attribute<int>(win, keyval), &deletions);
  MPI_Win_delete_attr(win, keyval);
  EXPECT_EQ(attribute<int>(win, keyval), nullptr);
  MPI_Win_set_attr(win, keyval, &deletions);
  int alias = keyval;
  MPI_Win_free_keyval(&keyval);
  EXPECT_EQ(MPI_Win_free_keyval(&alias), MPI_SUCCESS);
  EXPECT_EQ(keyval, MPI_KEYVAL_INVALID);
  win = Win();
  EXPECT_EQ(deletions, 2);
}

std::vector<std::pair<MPI_Win, int>> heard;
void listen(MPI_Win* failed, int* code, ...) { heard.emplace_back(*failed, *code); }

TEST(Window, HasItsOwnErrorHandler) {
  const Win win(ask(MPI_Win_create_c, nullptr, 0, 1, MPI_INFO_NULL, world_with_errors_returned().get()));
  EXPECT_EQ(Errhandler(ask(MPI_Win_get_errhandler, win.get())).get(), MPI_ERRORS_ARE_FATAL);

  const Errhandler handler(ask(MPI_Win_create_errhandler, listen));
  MPI_Win_set_errhandler(win, handler);
  MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
  put_int(world_size(), 0, win);
  EXPECT_EQ(heard, (decltype(heard){{win, MPI_ERR_OTHER}, {win, MPI_ERR_RANK}}));
  EXPECT_NE(MPI_Comm_set_errhandler(world_with_errors_returned(), handler), MPI_SUCCESS);
}

TEST(SharedWindow, IsContiguousAndTakesLoadsAndStores) {
  REQUIRE_ONE_NODE();
  char* base = nullptr;
  const Win win(ask(MPI_Win_allocate_shared_c, 3 * world_rank(), 1 + world_rank(),
                    make_info("mpi_minimum_memory_alignment", "65536").get(), MPI_COMM_WORLD, &base));
  std::fill_n(base, 3 * world_rank(), world_rank());
  MPI_Win_fence(0, win);
  if (world_rank() == 1) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(base) % 65536, 0U);
  }
  const char* next = Shared(win, MPI_PROC_NULL).base;
  for (int rank = 1; rank < world_size(); next += 3 * rank++) {
    const Shared part(win, rank);
    EXPECT_EQ(static_cast<const void*>(part.base), next);
    EXPECT_EQ(std::string(part.base, part.bytes), std::string(3 * rank, rank));
    EXPECT_EQ(part.unit, 1 + rank);
  }
  MPI_Aint bytes = -1;
  MPI_Aint unit = -1;
  MPI_Win_shared_query_c(win, 0, &bytes, &unit, &base);
  EXPECT_EQ(std::pair(bytes, unit), (std::pair<MPI_Aint, MPI_Aint>(0, 1)));
}

TEST(SharedWindow, MayGiveEachRankItsOwnPages) {
  REQUIRE_ONE_NODE();
  char* base = nullptr;
  const Win win(ask(MPI_Win_allocate_shared, 70'001, 1, make_info("alloc_shared_noncontig", "true").get(),
                    MPI_COMM_WORLD, &base));
  base[70'000] = static_cast<char>(world_rank());
  MPI_Win_fence(0, win);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(base) % 4096, 0U);
  EXPECT_EQ(Shared(win, next_rank()).base[70'000], next_rank());
  EXPECT_EQ(info_value(Info(ask(MPI_Win_get_info, win.get())), "alloc_shared_noncontig"), "true");
}

TEST(SharedWindow, HasNoAddressForAnEmptyPartOfItsOwn) {
  REQUIRE_ONE_NODE();
  char* base = nullptr;
  const Win win(ask(MPI_Win_allocate_shared, world_rank(), 1,
                    make_info("alloc_shared_noncontig", "true").get(), MPI_COMM_WORLD, &base));
  EXPECT_EQ(base == nullptr, world_rank() == 0);
  EXPECT_EQ(Shared(win, 0).base, nullptr);
}

TEST(Window, AQueryOfNoRankIsOneOfTheFirstWithMemory) {
  std::vector<char> memory(10 + world_rank());
  const Win win(ask(MPI_Win_create, memory.data(), memory.size(), 1,
                    make_info("mpi_assert_memory_alloc_kinds", "system").get(), MPI_COMM_WORLD));
  EXPECT_EQ(Shared(win, MPI_PROC_NULL).bytes, Shared(win, 0).bytes);
  EXPECT_EQ(info_value(Info(ask(MPI_Win_get_info, win.get())), "mpi_assert_memory_alloc_kinds"), "system");
}

TEST(Window, FailsOnAllRanksIfOneAsksForTooMuch) {
  const Comm comm = world_with_errors_returned();
  for (const int power : {46, 62}) {
    void* base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
    const MPI_Aint bytes = world_rank() == world_size() - 1 ? MPI_Aint{3} << (power - 1) : 8;
    EXPECT_CLASS(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &base, &win), MPI_ERR_NO_MEM);
    EXPECT_EQ(win, MPI_WIN_NULL);
  }
  MPI_Win win = MPI_WIN_NULL;
  EXPECT_CLASS(MPI_Win_create(&win, -1, 1, MPI_INFO_NULL, comm, &win), MPI_ERR_SIZE);
  EXPECT_CLASS(MPI_Win_create(&win, 1, 0, MPI_INFO_NULL, comm, &win), MPI_ERR_DISP);
  EXPECT_CLASS(MPI_Win_create(nullptr, 1, 1, MPI_INFO_NULL, comm, &win), MPI_ERR_BASE);
}

int open_descriptors() {
  DIR* folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

TEST(Window, ManyTakeNoDescriptorsAndLittleMemory) {
  constexpr int count = 300;
  void* base = nullptr;
  const auto allocate = [&] {
    return Win(ask(MPI_Win_allocate, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base));
  };
  allocate();
  const int descriptors = open_descriptors();
  const long memory = process_memory("status", "RssShmem:");
  std::vector<Win> windows(count);
  for (Win& win : windows) win = allocate();
  EXPECT_EQ(open_descriptors(), descriptors);
  for (Win& win : windows) MPI_Win_fence(0, win);
  EXPECT_LT(process_memory("status", "RssShmem:") - memory, count * 8 * KiB + 16 * MiB);
}

TEST(DynamicWindow, FollowsAttachAndDetach) {
  constexpr int regions = 300;
  Ints memory(2 * regions);
  const Win win(ask(MPI_Win_create_dynamic, MPI_INFO_NULL, MPI_COMM_WORLD));
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  for (int region = 0; region < regions; ++region)
    MPI_Win_attach(win, &memory[region * 7 % regions * 2], sizeof(int));
  EXPECT_CLASS(MPI_Win_attach(win, &memory[1], 2 * sizeof(int)), MPI_ERR_RMA_ATTACH);
  EXPECT_CLASS(MPI_Win_detach(win, &memory[1]), MPI_ERR_BASE);
  EXPECT_CLASS(MPI_Win_attach(win, &memory[1], 0), MPI_SUCCESS);
  EXPECT_CLASS(MPI_Win_detach(win, &memory[1]), MPI_SUCCESS);
  MPI_Aint start = ask(MPI_Get_address, memory.data());
  MPI_Sendrecv_replace(&start, 1, MPI_AINT, previous_rank(), 0, next_rank(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);

  // A target on another node reports the fault at the next flush.
  const auto put_and_flush = [&](MPI_Aint address) {
    const int code = put_int(next_rank(), address, win);
    return code != MPI_SUCCESS ? code : MPI_Win_flush(next_rank(), win);
  };
  const Type evens = committed(ask(MPI_Type_vector, regions, 1, 2, MPI_INT));
  const Ints sent = first_integers(regions);
  MPI_Win_lock_all(0, win);
  EXPECT_CLASS(MPI_Put(sent.data(), regions, MPI_INT, next_rank(), start, 1, evens, win), MPI_SUCCESS);
  EXPECT_CLASS(put_and_flush(start + 4), MPI_ERR_RMA_RANGE);
  EXPECT_CLASS(put_and_flush(start), MPI_SUCCESS);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_detach(win, memory.data());
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_CLASS(put_and_flush(start), MPI_ERR_RMA_RANGE);
  MPI_Win_unlock_all(win);
  Ints expected(2 * regions);
  for (int region = 0; region < regions; ++region) expected[2 * region] = region == 0 ? 5 : region;
  EXPECT_EQ(memory, expected);
}

TEST_P(AnyWindow, RefusesCallsOutOfTurn) {
  const TestWindow window(GetParam(), 1);
  MPI_Win win = window;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  const int self = world_rank();
  const Group only_self = group_of({self});
  const auto expect_refused = [](std::initializer_list<int> codes) {
    for (const int& code : codes) EXPECT_CLASS(code, MPI_ERR_RMA_SYNC) << "call " << &code - codes.begin();
  };
  int flag = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  expect_refused({put_int(self, window.at(self), win), MPI_Win_unlock(self, win), MPI_Win_unlock_all(win),
                  MPI_Win_flush(self, win), MPI_Win_flush_local_all(win), MPI_Win_complete(win),
                  MPI_Win_wait(win), MPI_Win_test(win, &flag)});

  MPI_Win_lock(MPI_LOCK_SHARED, self, 0, win);
  expect_refused({MPI_Win_lock(MPI_LOCK_SHARED, self, 0, win), MPI_Win_lock_all(0, win),
                  MPI_Win_fence(0, win), MPI_Win_start(only_self, 0, win), MPI_Win_unlock_all(win),
                  MPI_Win_free(&win)});
  if (world_size() > 1) expect_refused({put_int(next_rank(), 0, win), MPI_Win_flush(next_rank(), win)});
  MPI_Win_unlock(self, win);

  MPI_Win_post(only_self, 0, win);
  MPI_Win_start(only_self, 0, win);
  expect_refused({MPI_Win_post(only_self, 0, win), MPI_Win_start(only_self, 0, win), MPI_Win_lock_all(0, win),
                  MPI_Rget(&flag, 1, MPI_INT, self, window.at(self), 1, MPI_INT, win, &request)});
  if (world_size() > 1) expect_refused({put_int(next_rank(), 0, win)});
  MPI_Win_complete(win);
  expect_refused({MPI_Win_free(&win)});
  MPI_Win_wait(win);

  MPI_Win_fence(0, win);
  EXPECT_CLASS(put_int(self, window.at(self), win), MPI_SUCCESS);
  expect_refused({MPI_Win_lock_all(0, win), MPI_Win_free(&win)});
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  expect_refused({put_int(self, window.at(self), win)});
  EXPECT_EQ(window.contents(), Words{5});
}

TEST_P(AnyWindow, RefusesBadArgumentsAndWritesNothing) {
  const TestWindow window(GetParam(), 4);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  EXPECT_CLASS(MPI_Win_lock(0, 0, 0, window), MPI_ERR_LOCKTYPE);
  EXPECT_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, world_size(), 0, window), MPI_ERR_RANK);
  EXPECT_CLASS(MPI_Win_fence(1 << 20, window), MPI_ERR_ASSERT);

  const bool dynamic = is_dynamic(GetParam());
  const int rank = dynamic ? world_rank() : next_rank();
  const MPI_Aint at = window.at(rank);
  Ints data(4, 1);
  const Type evens = committed(ask(MPI_Type_vector, 3, 1, 2, MPI_INT));
  const Op own_op(ask(MPI_Op_create, [](void*, void*, int*, MPI_Datatype*) {}, 1));
  const auto accumulate = [&](MPI_Datatype origin, MPI_Datatype target, MPI_Op op) {
    return MPI_Accumulate(data.data(), 1, origin, rank, at, 1, target, op, window);
  };
  MPI_Win_lock_all(0, window);
  EXPECT_CLASS(put_int(rank, window.at(rank, 4), window), MPI_ERR_RMA_RANGE);
  EXPECT_CLASS(put_int(rank, MPI_Aint{1} << 62, window), MPI_ERR_RMA_RANGE);
  EXPECT_CLASS(put_int(rank, -1, window), dynamic ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP);
  EXPECT_CLASS(MPI_Put(data.data(), 3, MPI_INT, rank, at, 1, evens, window), MPI_ERR_RMA_RANGE);
  EXPECT_CLASS(MPI_Put(data.data(), 2, MPI_INT, rank, at, 1, MPI_INT, window), MPI_ERR_TRUNCATE);
  EXPECT_CLASS(MPI_Get(data.data(), 1, MPI_INT, rank, at, 2, MPI_INT, window), MPI_ERR_TRUNCATE);
  EXPECT_CLASS(MPI_Get(data.data(), 1, MPI_INT, rank, at, -1, MPI_INT, window), MPI_ERR_COUNT);
  EXPECT_CLASS(accumulate(MPI_INT, MPI_INT, own_op), MPI_ERR_OP);
  EXPECT_CLASS(accumulate(MPI_INT, MPI_INT, MPI_NO_OP), MPI_ERR_OP);
  EXPECT_CLASS(accumulate(MPI_FLOAT, MPI_FLOAT, MPI_BAND), MPI_ERR_OP);
  EXPECT_CLASS(accumulate(MPI_FLOAT, MPI_INT, MPI_SUM), MPI_ERR_TYPE);
  EXPECT_CLASS(MPI_Fetch_and_op(&data[0], &data[1], evens, rank, at, MPI_SUM, window), MPI_ERR_TYPE);
  EXPECT_CLASS(MPI_Compare_and_swap(&data[0], &data[1], &data[2], MPI_FLOAT, rank, at, window), MPI_ERR_TYPE);
  if (!dynamic) {
    EXPECT_CLASS(MPI_Win_attach(window, data.data(), 4), MPI_ERR_RMA_FLAVOR);
  }

  EXPECT_CLASS(put_int(MPI_PROC_NULL, 0, window), MPI_SUCCESS);
  EXPECT_CLASS(MPI_Put(nullptr, 0, MPI_INT, rank, window.at(rank, 9), 0, MPI_INT, window), MPI_SUCCESS);
  MPI_Win_unlock_all(window);
  EXPECT_EQ(window.settled(), Words(4));
  EXPECT_EQ(data, Ints(4, 1));
}

}  // namespace
}  // namespace skua::test
