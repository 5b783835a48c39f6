/* Times OpenSHMEM's basic operations from PE 0 to the last PE. Any implementation's oshcc builds it. */

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { longest = 4 << 20, trials = 7 };
static const double trial_seconds = 0.003;

static long static_word, flag, turn;
static long* heap;
static char* own;
static int me, last;

/* Each case runs `count` operations of `bytes` at `target`. */
typedef void Run(long* target, size_t bytes, long count);

#define ORIGIN_CASE(name, operation)                         \
  static void name(long* target, size_t bytes, long count) { \
    (void)bytes;                                             \
    for (long i = 0; me == 0 && i < count; ++i) (operation); \
  }

ORIGIN_CASE(put_and_quiet, (shmem_putmem(target, own, bytes, last), shmem_quiet()))
ORIGIN_CASE(put_value, shmem_long_p(target, i, last))
ORIGIN_CASE(get, shmem_getmem(own, target, bytes, last))
ORIGIN_CASE(get_value, shmem_long_g(target, last))
ORIGIN_CASE(put_strided, shmem_long_iput(target, (long*)own, 2, 1, bytes / sizeof(long), last))
ORIGIN_CASE(add, shmem_long_atomic_add(target, 1, last))
ORIGIN_CASE(fetch_add, shmem_long_atomic_fetch_add(target, 1, last))
ORIGIN_CASE(compare_swap, shmem_long_atomic_compare_swap(target, i, i + 1, last))

static void ping_pong(long* target, size_t bytes, long count) {
  (void)bytes;
  for (long i = 0; (me == 0 || me == last) && i < count; ++i) {
    ++turn;
    if (me == 0) shmem_long_p(target, turn, last);
    shmem_long_wait_until(target, SHMEM_CMP_EQ, turn);
    if (me != 0) shmem_long_p(target, turn, 0);
  }
}

static void barrier(long* target, size_t bytes, long count) {
  (void)target, (void)bytes;
  for (long i = 0; i < count; ++i) shmem_barrier_all();
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* PE 0's time, on every PE. */
static double seconds_for(Run* run, long* target, size_t bytes, long count) {
  static double seconds;
  shmem_barrier_all();
  const double start = now();
  run(target, bytes, count);
  shmem_quiet();
  seconds = now() - start;
  shmem_barrier_all();
  return shmem_double_g(&seconds, 0);
}

static int compare(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) - (*(const double*)one < *(const double*)other);
}

static void measure(const char* name, Run* run, long* target, size_t bytes) {
  long count = 1;
  seconds_for(run, target, bytes, count);
  while (seconds_for(run, target, bytes, count) < trial_seconds) count *= 2;
  double times[trials];
  for (int trial = 0; trial < trials; ++trial) times[trial] = seconds_for(run, target, bytes, count);
  qsort(times, trials, sizeof *times, compare);
  if (me == 0) printf("%-22s %8zu B %12.1f ns\n", name, bytes, times[trials / 2] / (double)count * 1e9);
}

int main(void) {
  shmem_init();
  me = shmem_my_pe();
  last = shmem_n_pes() - 1;
  heap = shmem_calloc(longest + sizeof(long), 1);
  own = malloc(longest);
  if (heap == NULL || own == NULL) shmem_global_exit(1);
  memset(own, 1, longest);

  const size_t sizes[] = {8, 4 << 10, 256 << 10, longest};
  for (int size = 0; size < 4; ++size) measure("put+quiet", put_and_quiet, heap, sizes[size]);
  for (int size = 0; size < 4; ++size) measure("get", get, heap, sizes[size]);
  measure("p", put_value, heap, 8);
  measure("g", get_value, heap, 8);
  measure("iput", put_strided, heap, 512);
  measure("add", add, heap, 8);
  measure("fetch_add", fetch_add, heap, 8);
  measure("compare_swap", compare_swap, heap, 8);
  measure("round_trip", ping_pong, (long*)((char*)heap + longest), 8);
  measure("static:put+quiet", put_and_quiet, &static_word, 8);
  measure("static:g", get_value, &static_word, 8);
  measure("static:fetch_add", fetch_add, &static_word, 8);
  measure("static:round_trip", ping_pong, &flag, 8);
  measure("barrier_all", barrier, NULL, 0);

  free(own);
  shmem_finalize();
  return 0;
}
