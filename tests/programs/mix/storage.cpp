// The steps that use windows and files.

#include <algorithm>

#include "tests/programs/mix/mix.hpp"

namespace mix {
namespace {

constexpr int most_words = 1 << 15;

enum class Synchronization { fence, lock_all, locks, groups };

// Runs `access` for each target within an epoch. Afterwards all ranks' accesses are complete.
void in_epoch(Step& step, MPI_Win window, auto access) {
  const auto kind = static_cast<Synchronization>(step.shared.below(4));
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Win_get_group(window, &all);
  if (kind == Synchronization::fence) MPI_Win_fence(0, window);
  if (kind == Synchronization::lock_all) MPI_Win_lock_all(0, window);
  if (kind == Synchronization::groups) {
    MPI_Win_post(all, 0, window);
    MPI_Win_start(all, 0, window);
  }
  for (const int target : step.own.permutation(step.size)) {
    const bool locks = kind == Synchronization::locks;
    if (locks) MPI_Win_lock(step.own.one_in(2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window);
    access(target);
    if (locks) MPI_Win_unlock(target, window);
  }
  if (kind == Synchronization::fence) MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  if (kind == Synchronization::lock_all) MPI_Win_unlock_all(window);
  if (kind == Synchronization::groups) {
    MPI_Win_complete(window);
    MPI_Win_wait(window);
  }
  MPI_Group_free(&all);
  MPI_Barrier(step.comm);
}

}  // namespace

// Each rank puts a block on every rank, all add to the first block, and each gets another's block back.
void access_window(Step& step) {
  step.name = "window";
  const int words = 1 + step.shared.amount(24);
  const int items = step.shared.amount(most_words / words / step.size);
  Data& memory = step.buffers.emplace_back(Shape::random(step.shared, words), items * step.size);
  const MPI_Aint block_bytes = MPI_Aint{items} * memory.item_bytes();
  const MPI_Aint bytes = block_bytes * step.size;
  const bool allocates = step.shared.one_in(2);
  Word* base = memory.at();
  MPI_Win window = MPI_WIN_NULL;
  if (allocates) {
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, step.comm, static_cast<void*>(&base), &window);
    std::copy(memory.at(), memory.at(items * step.size), base);
    MPI_Barrier(step.comm);
  } else {
    MPI_Win_create(base, bytes, 1, MPI_INFO_NULL, step.comm, &window);
  }

  in_epoch(step, window, [&](int target) {
    Data& data = step.shaped(words, items);
    data.fill(0, items, step.source(step.rank, target));
    MPI_Put(data.at(), items, data.type(), target, step.rank * block_bytes, items, memory.type(), window);
  });
  in_epoch(step, window, [&](int target) {
    const int writer = step.own.below(step.size);
    Data& data = step.shaped(words, items);
    data.expect(0, items, step.source(writer, target));
    MPI_Get(data.at(), items, data.type(), target, writer * block_bytes, items, memory.type(), window);
  });
  in_epoch(step, window, [&](int target) {
    Data& data = step.shaped(words, items);
    data.fill(0, items, step.source(step.rank, target));
    MPI_Accumulate(data.at(), items, data.type(), target, 0, items, memory.type(), MPI_SUM, window);
  });

  for (int rank = 0; rank < step.size; ++rank)
    memory.expect(rank * items, items, step.source(rank, step.rank));
  for (int rank = 0; rank < step.size; ++rank) {
    for (int i = 0; i < items * words; ++i) memory.expected(i) += step.source(rank, step.rank)[i];
  }
  if (allocates) std::copy_n(base, bytes / sizeof(Word), memory.at());
  MPI_Win_free(&window);
}

// The ranks' items alternate in the file. Each rank writes its own, and reads another's.
void access_file(Step& step, const std::string& folder) {
  step.name = "file";
  const int words = 1 + step.shared.amount(500);
  const int items = step.shared.amount(most_words / words);
  int leader = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &leader);
  MPI_Bcast(&leader, 1, MPI_INT, 0, step.comm);
  const std::string path = folder + "/" + std::to_string(step.number) + "-" + std::to_string(leader);
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(step.comm, path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  const auto view_items_of = [&](int rank) {
    const int period = words * step.size;
    const int first = words * rank;
    MPI_Datatype view = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(1, &period, &words, &first, MPI_ORDER_C, MPI_UINT32_T, &view);
    MPI_Type_commit(&view);
    MPI_File_set_view(file, 0, MPI_UINT32_T, view, "native", MPI_INFO_NULL);
    MPI_Type_free(&view);
  };
  const auto transfer = [&](Data& data, auto alone, auto together, auto started_alone,
                            auto started_together) {
    const int form = step.shared.below(4);
    MPI_Status status;
    if (form < 2) {
      (form == 0 ? alone : together)(file, data.at(), items, data.type(), &status);
    } else {
      (form == 2 ? started_alone : started_together)(file, data.at(), items, data.type(), step.new_request());
      MPI_Wait(&step.requests.back(), &status);
    }
    int moved = 0;
    MPI_Get_count(&status, MPI_UINT32_T, &moved);
    step.require(moved == items * words, "count");
  };

  Data& out = step.shaped(words, items);
  out.fill(0, items, step.source(step.rank, 0));
  view_items_of(step.rank);
  transfer(out, MPI_File_write, MPI_File_write_all, MPI_File_iwrite, MPI_File_iwrite_all);
  MPI_File_sync(file);
  MPI_Barrier(step.comm);
  MPI_File_sync(file);

  const int writer = step.own.below(step.size);
  Data& in = step.shaped(words, items);
  in.expect(0, items, step.source(writer, 0));
  view_items_of(writer);
  transfer(in, MPI_File_read, MPI_File_read_all, MPI_File_iread, MPI_File_iread_all);
  MPI_File_close(&file);
}

}  // namespace mix
