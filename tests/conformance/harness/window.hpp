#pragma once

// A window of 32-bit words on all ranks, of any kind, for the tests of one-sided communication.

#include <algorithm>
#include <optional>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {

inline MPI_Win null_win() { return MPI_WIN_NULL; }
using Win = Owned<MPI_Win, MPI_Win_free, null_win>;

// `created` and `dynamic` lie in test memory, and the two after them in memory from MPI_Alloc_mem.
enum class WindowKind { created, dynamic, created_mapped, dynamic_mapped, allocated, shared };

inline auto all_window_kinds() {
  using enum WindowKind;
  return testing::Values(created, dynamic, created_mapped, dynamic_mapped, allocated, shared);
}

inline std::string window_kind_name(const testing::TestParamInfo<WindowKind>& info) {
  constexpr const char* names[] = {"created",        "dynamic",   "created_mapped",
                                   "dynamic_mapped", "allocated", "shared"};
  return names[static_cast<int>(info.param)];
}

class ForEachWindowKind : public testing::TestWithParam<WindowKind> {
  void SetUp() override {
    if (GetParam() != WindowKind::shared) return;
    REQUIRE_ONE_NODE();
  }
};

class TestWindow {
 public:
  // It starts as zeros on all ranks.
  TestWindow(WindowKind kind, int words) : words_(words), starts_(world_size()) {
    using enum WindowKind;
    const MPI_Aint bytes = words * word;
    if (kind == created || kind == dynamic) base_ = test_memory_.emplace(bytes).data();
    if (kind == created_mapped || kind == dynamic_mapped) {
      MPI_Alloc_mem(bytes + 64 * KiB, MPI_INFO_NULL, &mpi_memory_);
      base_ = static_cast<char*>(mpi_memory_) + 5000;
    }
    if (kind == created || kind == created_mapped) {
      MPI_Win_create(base_, bytes, word, MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
    } else if (kind == allocated || kind == shared) {
      (kind == shared ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes, word, MPI_INFO_NULL,
                                                                    MPI_COMM_WORLD, &base_, &win_);
    } else {
      MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win_);
      MPI_Win_attach(win_, base_, bytes);
      const MPI_Aint start = ask(MPI_Get_address, base_);
      MPI_Allgather(&start, 1, MPI_AINT, starts_.data(), 1, MPI_AINT, MPI_COMM_WORLD);
      step_ = word;
    }
    reset(Words(words));
  }
  TestWindow(const TestWindow&) = delete;
  TestWindow& operator=(const TestWindow&) = delete;
  ~TestWindow() {
    MPI_Win_free(&win_);
    if (mpi_memory_ != nullptr) MPI_Free_mem(mpi_memory_);
  }

  operator MPI_Win() const { return win_; }
  void* base() const { return base_; }
  // The displacement of a rank's word.
  MPI_Aint at(int rank, int index = 0) const { return starts_[rank] + index * step_; }

  // These two are collective, and keep clear of the other ranks' operations.
  void reset(const Words& contents) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (test_memory_) {
      test_memory_->write(contents);
    } else {
      std::copy(contents.begin(), contents.end(), static_cast<std::uint32_t*>(base_));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  Words settled() const {
    MPI_Barrier(MPI_COMM_WORLD);
    Words words = contents();
    MPI_Barrier(MPI_COMM_WORLD);
    return words;
  }

  Words contents() const {
    if (test_memory_) return test_memory_->read<std::uint32_t>();
    return {static_cast<std::uint32_t*>(base_), static_cast<std::uint32_t*>(base_) + words_};
  }

 private:
  static constexpr int word = sizeof(std::uint32_t);

  int words_;
  std::vector<MPI_Aint> starts_;
  MPI_Aint step_ = 1;
  std::optional<Memory> test_memory_;
  void* mpi_memory_ = nullptr;
  void* base_ = nullptr;
  MPI_Win win_ = MPI_WIN_NULL;
};

inline Group group_of(const Ints& ranks) {
  const Group world(ask(MPI_Comm_group, MPI_COMM_WORLD));
  return Group(ask(MPI_Group_incl, world.get(), static_cast<int>(ranks.size()), ranks.data()));
}

}  // namespace skua::test
