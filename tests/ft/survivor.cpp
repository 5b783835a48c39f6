// A job in which one or two ranks are killed at moments that a seed chooses, while all keep doing one kind of
// work. Every call that succeeds is checked, and so are the buffers of those that fail.
//
//   survivor SEED FILE    prints "SURVIVORS SUM" from each rank that gets to the end

#include <mpi.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <numeric>
#include <random>
#include <source_location>
#include <span>
#include <vector>

namespace {

using Words = std::span<long>;

constexpr int most_words = 1 << 17;
constexpr int most_ranks = 8;
constexpr int checked_rounds = 3;
constexpr long untouched = -1;

MPI_Comm comm;
int rank;
int size;
// Differs from round to round, so that stale data is wrong data.
long salt;
int count;
const char* file_name;
Words outgoing;
Words incoming;
bool has_failed;

void require(bool is_right, std::source_location where = std::source_location::current()) {
  if (is_right) return;
  std::fprintf(stderr, "rank %d of %d: wrong at line %u\n", rank, size, where.line());
  MPI_Abort(MPI_COMM_WORLD, 9);
}

// False from the round's first failure on.
bool ok(int code, std::source_location where = std::source_location::current()) {
  if (code == MPI_SUCCESS) return !has_failed;
  const bool is_fault = code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_PROC_FAILED_PENDING ||
                        code == MPIX_ERR_REVOKED || code == MPI_ERR_IN_STATUS;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  if (!is_fault) std::fprintf(stderr, "%s\n", text.data());
  require(is_fault, where);
  has_failed = true;
  MPIX_Comm_revoke(comm);
  return false;
}

int next() { return (rank + 1) % size; }
int previous() { return (rank + size - 1) % size; }
long value_of(int owner) { return salt * 100 + owner; }
long sum_of_values() { return salt * 100 * size + size * (size - 1) / 2; }

// It looks at a part, so that most of the time is spent in MPI.
bool holds(long value, int first = 0, int step = 1) {
  bool all = incoming[first + (count - 1) * step] == value;
  for (int index = 0; index < count; index += 61) all = all && incoming[first + index * step] == value;
  return all;
}

// Messages

void ring() {
  if (ok(MPI_Sendrecv(outgoing.data(), count, MPI_LONG, next(), 0, incoming.data(), count, MPI_LONG,
                      previous(), 0, comm, MPI_STATUS_IGNORE)))
    require(holds(value_of(previous())));
}

void strided_ring() {
  MPI_Datatype type;
  MPI_Type_vector(count, 1, 2, MPI_LONG, &type);
  MPI_Type_commit(&type);
  std::array<MPI_Request, 2> requests{};
  require(MPI_Irecv(incoming.data(), 1, type, previous(), 0, comm, &requests[0]) == MPI_SUCCESS);
  require(MPI_Issend(outgoing.data(), count, MPI_LONG, next(), 0, comm, &requests[1]) == MPI_SUCCESS);
  if (ok(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE))) require(holds(value_of(previous()), 0, 2));
  MPI_Type_free(&type);
}

void wildcards() {
  const int tag = static_cast<int>(salt & 0xff);  // a sender may be a turn ahead of the others
  if (rank != 0) ok(MPI_Ssend(outgoing.data(), count, MPI_LONG, 0, tag, comm));
  for (int left = rank == 0 ? size - 1 : 0; left > 0 && !has_failed; --left) {
    MPI_Status status;
    if (left % 2 == 0 && !ok(MPI_Probe(MPI_ANY_SOURCE, tag, comm, &status))) return;
    if (ok(MPI_Recv(incoming.data(), count, MPI_LONG, MPI_ANY_SOURCE, tag, comm, &status)))
      require(holds(value_of(status.MPI_SOURCE)));
  }
}

void partitions() {
  std::array<MPI_Request, 2> requests{};
  MPI_Precv_init(incoming.data(), 1, count, MPI_LONG, previous(), 0, comm, MPI_INFO_NULL, &requests[0]);
  MPI_Psend_init(outgoing.data(), 1, count, MPI_LONG, next(), 0, comm, MPI_INFO_NULL, &requests[1]);
  require(MPI_Startall(2, requests.data()) == MPI_SUCCESS && MPI_Pready(0, requests[1]) == MPI_SUCCESS);
  if (ok(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE))) require(holds(value_of(previous())));
  for (MPI_Request& request : requests) MPI_Request_free(&request);
}

// Collectives

void allreduce() {
  if (ok(MPI_Allreduce(outgoing.data(), incoming.data(), count, MPI_LONG, MPI_SUM, comm)))
    require(holds(sum_of_values()));
}

void broadcasts() {
  for (int root = 0; root < size; ++root) {
    if (ok(MPI_Bcast((rank == root ? outgoing : incoming).data(), count, MPI_LONG, root, comm)))
      require(rank == root || holds(value_of(root)));
  }
}

// It goes on after a failure without revoking, and whatever succeeds must still be right.
void heedless_collectives() {
  int worst = MPI_SUCCESS;
  for (int root = 0; root < size; ++root) {
    const int code = MPI_Allreduce(outgoing.data(), incoming.data(), count, MPI_LONG, MPI_SUM, comm);
    require(code != MPI_SUCCESS || holds(sum_of_values()));
    const int other = MPI_Bcast((rank == root ? outgoing : incoming).data(), count, MPI_LONG, root, comm);
    require(other != MPI_SUCCESS || rank == root || holds(value_of(root)));
    worst = std::max({worst, code, other});
  }
  ok(worst);
}

void allgather() {
  if (!ok(MPI_Allgather(outgoing.data(), count, MPI_LONG, incoming.data(), count, MPI_LONG, comm))) return;
  for (int owner = 0; owner < size; ++owner) require(holds(value_of(owner), owner * count));
}

void nonblocking_collectives() {
  std::array<MPI_Request, 3> requests{};
  MPI_Iallreduce(outgoing.data(), incoming.data(), count, MPI_LONG, MPI_SUM, comm, &requests[0]);
  MPI_Ibarrier(comm, &requests[1]);
  MPI_Iallreduce(outgoing.data(), &incoming[count], count, MPI_LONG, MPI_MAX, comm, &requests[2]);
  int code = MPI_SUCCESS;
  for (int is_done = 0; is_done == 0;) code = MPI_Testall(3, requests.data(), &is_done, MPI_STATUSES_IGNORE);
  if (ok(code)) require(holds(sum_of_values()) && holds(value_of(size - 1), count));
}

void persistent_collective() {
  MPI_Request request;
  MPI_Allreduce_init(outgoing.data(), incoming.data(), count, MPI_LONG, MPI_SUM, comm, MPI_INFO_NULL,
                     &request);
  for (int run = 0; run < (count < 1000 ? 24 : 3); ++run) {
    require(MPI_Start(&request) == MPI_SUCCESS);
    if (ok(MPI_Wait(&request, MPI_STATUS_IGNORE))) require(holds(sum_of_values()));
  }
  MPI_Request_free(&request);
}

// Communicators

void use_and_free(MPI_Comm child) {
  int members = 1;
  if (ok(MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, child))) require(members == size);
  MPI_Comm_free(&child);
}

void creation() {
  MPI_Comm child;
  if (ok(MPI_Comm_split(comm, 0, -rank, &child))) use_and_free(child);
  if (ok(MPI_Comm_dup(comm, &child))) use_and_free(child);
}

void only_agreement() {}

// Windows

// Their memory is apart, because other ranks may write there until they too have seen the failure.
std::vector<long> window_memory(most_words);

template <class Use>
void with_window(Use use) {
  long* memory = window_memory.data();
  const auto bytes = static_cast<MPI_Aint>(count * sizeof(long));
  MPI_Win window;
  const int code = salt % 2 == 0
                       ? MPI_Win_create(memory, bytes, sizeof(long), MPI_INFO_NULL, comm, &window)
                       : MPI_Win_allocate(bytes, sizeof(long), MPI_INFO_NULL, comm, &memory, &window);
  if (code != MPI_SUCCESS) return void(ok(code));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  std::fill_n(memory, count, 0);
  if (ok(MPI_Barrier(comm))) use(window, memory);
  require(MPI_Win_free(&window) == MPI_SUCCESS);
}

void fences() {
  with_window([](MPI_Win window, const long* memory) {
    for (int epoch = 1; epoch <= 4 && ok(MPI_Win_fence(0, window)); ++epoch) {
      ok(MPI_Accumulate(outgoing.data(), count, MPI_LONG, next(), 0, count, MPI_LONG, MPI_SUM, window));
      if (ok(MPI_Win_fence(0, window))) require(memory[count - 1] == epoch * value_of(previous()));
    }
  });
}

void locks() {
  with_window([](MPI_Win window, const long* /*memory*/) {
    for (const int type : {MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE, MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}) {
      if (!ok(MPI_Win_lock(type, 0, 0, window))) return;
      ok(MPI_Accumulate(outgoing.data(), count, MPI_LONG, 0, 0, count, MPI_LONG, MPI_SUM, window));
      ok(MPI_Win_unlock(0, window));
    }
    if (!ok(MPI_Barrier(comm)) || !ok(MPI_Win_lock_all(0, window))) return;
    ok(MPI_Get(incoming.data(), count, MPI_LONG, 0, 0, count, MPI_LONG, window));
    if (ok(MPI_Win_unlock_all(window))) require(holds(4 * sum_of_values()));
  });
}

void exposures() {
  with_window([](MPI_Win window, const long* memory) {
    MPI_Group all;
    MPI_Comm_group(comm, &all);
    if (ok(MPI_Win_post(all, 0, window)) && ok(MPI_Win_start(all, 0, window)) &&
        ok(MPI_Put(outgoing.data(), count, MPI_LONG, next(), 0, count, MPI_LONG, window)) &&
        ok(MPI_Win_complete(window)) && ok(MPI_Win_wait(window)))
      require(memory[count - 1] == value_of(previous()));
    MPI_Group_free(&all);
  });
}

// Files

void files() {
  count = std::min(count, 512);
  MPI_Info hints;
  MPI_Info_create(&hints);
  MPI_Info_set(hints, "romio_cb_write", "enable");
  MPI_File file;
  const int code = MPI_File_open(comm, file_name, MPI_MODE_CREATE | MPI_MODE_RDWR, hints, &file);
  MPI_Info_free(&hints);
  if (code != MPI_SUCCESS) return void(ok(code));
  const auto offset_of = [](int owner) { return static_cast<MPI_Offset>(sizeof(long)) * owner * count; };
  if (ok(MPI_File_write_ordered(file, outgoing.data(), count, MPI_LONG, MPI_STATUS_IGNORE)) &&
      ok(MPI_File_write_at_all(file, offset_of(size + rank), outgoing.data(), count, MPI_LONG,
                               MPI_STATUS_IGNORE)) &&
      ok(MPI_Barrier(comm)) &&
      ok(MPI_File_read_at_all(file, offset_of(size + next()), incoming.data(), count, MPI_LONG,
                              MPI_STATUS_IGNORE)))
    require(holds(value_of(next())));
  ok(MPI_File_close(&file));
}

constexpr std::array works{ring,      strided_ring,
                           wildcards, partitions,
                           allreduce, broadcasts,
                           allgather, heedless_collectives,
                           creation,  persistent_collective,
                           fences,    nonblocking_collectives,
                           locks,     only_agreement,
                           exposures, files};

void die_after(long microseconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  const itimerspec delay{.it_value = {.tv_nsec = 1 + 1000 * microseconds}};
  timer_settime(timer, 0, &delay, nullptr);
}

void shrink() {
  MPI_Comm smaller;
  require(MPIX_Comm_shrink(comm, &smaller) == MPI_SUCCESS);
  MPI_Comm_free(&comm);
  comm = smaller;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
}

// True if it has gone well everywhere. Then `sum` has grown by that of 1 to 1000.
bool run_round(void (*work)(), long& sum) {
  has_failed = false;
  for (int turn = 0; turn < 3 && !has_failed; ++turn) {
    ++salt;
    std::fill_n(outgoing.begin(), count, value_of(rank));
    work();
  }
  long share = 0;
  for (int term = 1 + rank; term <= 1000; term += size) share += term;
  if (work != only_agreement) ok(MPI_Allreduce(MPI_IN_PLACE, &share, 1, MPI_LONG, MPI_SUM, comm));

  const Words used = incoming.first(static_cast<std::size_t>(count) * most_ranks);
  if (has_failed) std::ranges::fill(used, untouched);
  int all_is_well = has_failed ? 0 : 1;
  if (MPIX_Comm_agree(comm, &all_is_well) == MPI_SUCCESS && all_is_well != 0) {
    sum += work != only_agreement ? share : 500500;
    if (work == only_agreement) shrink();
    return true;
  }
  shrink();
  require(!has_failed || std::ranges::count(used, untouched) == std::ssize(used));
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return EXIT_FAILURE;
  const unsigned long seed = std::strtoul(argv[1], nullptr, 10);
  file_name = argv[2];
  std::mt19937 random(seed);
  const auto pick = [&](int choices) { return static_cast<int>(random() % choices); };
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, pick(4) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  require(size > 1 && size <= most_ranks);

  count = std::array{1, 700, 6000, most_words}[pick(4)];
  constexpr std::size_t all_words = std::size_t{most_words} * (1 + most_ranks);
  const bool is_mapped = pick(3) == 0;
  void* memory = is_mapped ? nullptr : std::malloc(all_words * sizeof(long));
  if (is_mapped) MPI_Alloc_mem(all_words * sizeof(long), MPI_INFO_NULL, &memory);
  outgoing = {static_cast<long*>(memory), most_words};
  incoming = {outgoing.data() + most_words, all_words - most_words};

  // A second victim goes while the others recover from the first. In one job of eight they go at the very
  // end.
  const int first_victim = pick(size);
  const int second_victim = size > 2 && pick(2) == 0 ? (first_victim + 1 + pick(size - 1)) % size : -1;
  const bool is_late = pick(8) == 0;
  const int first_moment = pick(is_late ? 300 : 20000);
  const int second_moment = first_moment + pick(is_late ? 300 : 3000);
  const int own_moment = rank == first_victim ? first_moment : rank == second_victim ? second_moment : -1;
  const int final_size = size - (is_late ? 0 : second_victim < 0 ? 1 : 2);

  long sum = 0;
  const auto work = works[seed % works.size()];
  if (pick(4) != 0) run_round(work, sum);
  if (own_moment >= 0 && !is_late) die_after(own_moment);
  for (long round = 1; size != final_size; ++round) {
    salt = 10 * round + round % 2;
    run_round(work, sum);
  }
  sum = 0;
  salt = -100;
  for (int round = 0; round < checked_rounds; ++round) require(run_round(work, sum));
  std::printf("%d %ld\n", size, sum);
  // No rank gets past this until all have printed.
  int flag = 1;
  MPIX_Comm_agree(comm, &flag);

  if (own_moment >= 0) die_after(own_moment);
  if (is_mapped) MPI_Free_mem(memory);
  if (!is_mapped) std::free(memory);
  MPI_Comm_free(&comm);
  return MPI_Finalize();
}
