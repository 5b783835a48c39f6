/* Every family of OpenSHMEM's functions, checked by value on any number of PEs. */

#include <complex.h>
#include <pshmem.h>
#include <pthread.h>
#include <sched.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define WORLD SHMEM_TEAM_WORLD

enum { most_pes = 8 };
static int me, pes, left, right;

static void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "shmem_test.c:%d: PE %d: not so: %s\n", line, me, text);
  shmem_global_exit(1);
}

/* A profiler's wrapper, which must see the program's calls and no others. */
static int quiets;
void shmem_quiet(void) {
  __atomic_fetch_add(&quiets, 1, __ATOMIC_RELAXED);
  pshmem_quiet();
}

static void test_queries(void) {
  int major = 0, minor = 0;
  char name[SHMEM_MAX_NAME_LEN];
  shmem_info_get_version(&major, &minor);
  shmem_info_get_name(name);
  CHECK(major == 1 && minor == 5 && strcmp(name, _SHMEM_VENDOR_STRING) == 0);
  CHECK(_my_pe() == me && _num_pes() == pes);
  CHECK(shmem_pe_accessible(right) && !shmem_pe_accessible(pes) && !shmem_pe_accessible(-1));
  CHECK(shmem_addr_accessible(&me, right) && !shmem_addr_accessible(&major, right));
  CHECK(shmem_ptr(&me, me) == &me && shmem_ptr(&major, me) == NULL);
  shmem_barrier_all();
  for (int pe = 0; pe < pes; ++pe) {
    const int* there = shmem_ptr(&me, pe);
    CHECK((there != NULL) == (shmem_team_translate_pe(WORLD, pe, SHMEM_TEAM_SHARED) >= 0));
    CHECK(there == NULL || (*there == pe && there == shmem_team_ptr(WORLD, &me, pe)));
  }
  static const int constant[] = {4, 5, 6};
  CHECK(shmem_g(&constant[2], right) == 6);
  shmem_free(shmem_malloc(8));
  CHECK(quiets == 0);
  shmem_quiet();
  CHECK(quiets == 1);
}

/* `data` has room for 16 elements. */
#define TEST_TRANSFERS(T, data, ...)                                                              \
  do {                                                                                            \
    static uint64_t signal;                                                                       \
    T own[3] = {me + 1, me + 2, me + 3}, got[8] = {0};                                            \
    memset(data, 0, 16 * sizeof(T));                                                              \
    signal = 0;                                                                                   \
    shmem_barrier_all();                                                                          \
    shmem_p(__VA_ARGS__ data, own[0], right);                                                     \
    shmem_put(__VA_ARGS__ data + 1, own, 2, right);                                               \
    shmem_put_nbi(__VA_ARGS__ data + 3, own + 2, 1, right);                                       \
    shmem_iput(__VA_ARGS__ data + 4, own, 3, 2, 2, right);                                        \
    shmem_fence();                                                                                \
    shmem_put_signal(__VA_ARGS__ data + 8, own, 2, &signal, 5, SHMEM_SIGNAL_SET, right);          \
    shmem_fence();                                                                                \
    shmem_put_signal_nbi(__VA_ARGS__ data + 10, own + 1, 1, &signal, 2, SHMEM_SIGNAL_ADD, right); \
    CHECK(shmem_signal_wait_until(&signal, SHMEM_CMP_GT, 5) == 7);                                \
    CHECK(shmem_signal_fetch(&signal) == 7);                                                      \
    const int added[12] = {1, 1, 2, 3, 1, 0, 0, 3, 1, 2, 2, 0};                                   \
    for (int i = 0; i < 12; ++i) CHECK(data[i] == (T)(added[i] != 0 ? left + added[i] : 0));      \
    shmem_barrier_all();                                                                          \
    CHECK(shmem_g(__VA_ARGS__ data + 3, right) == own[2]);                                        \
    shmem_get(__VA_ARGS__ got, data + 1, 3, right);                                               \
    shmem_iget(__VA_ARGS__ got + 3, data + 4, 2, 3, 2, right);                                    \
    CHECK(got[0] == own[0] && got[2] == own[2] && got[3] == own[0] && got[4] == 0);               \
    shmem_get_nbi(__VA_ARGS__ got + 6, data + 9, 1, right);                                       \
    shmem_quiet();                                                                                \
    CHECK(got[5] == own[2] && got[6] == own[1] && got[7] == 0);                                   \
    shmem_barrier_all();                                                                          \
  } while (0)

static void test_transfers(shmem_ctx_t context) {
  static char chars[16];
  static long double long_doubles[16];
  short* shorts = shmem_malloc(16 * sizeof(double));
  float* floats = (float*)shorts;
  size_t* sizes = (size_t*)shorts;
  TEST_TRANSFERS(char, chars, );
  TEST_TRANSFERS(short, shorts, context, );
  TEST_TRANSFERS(float, floats, );
  TEST_TRANSFERS(size_t, sizes, SHMEM_CTX_DEFAULT, );
  TEST_TRANSFERS(long double, long_doubles, context, );

  char got[17] = "";
  shmem_put128(sizes, "0123456789abcdef", 1, right);
  shmem_fence();
  shmem_iput16(sizes, "ABCD", 2, 1, 2, right);
  shmem_quiet();
  shmem_getmem(got, sizes, 16, right);
  CHECK(strcmp(got, "AB23CD6789abcdef") == 0);
  shmem_putmem(NULL, NULL, 0, right);
  shmem_free(shorts);
}

static void test_long_transfers(void) {
  enum { count = 300001 };
  static int in_data[count];
  int* places[] = {in_data, shmem_malloc(sizeof in_data)};
  int* own = malloc(sizeof in_data);
  for (int place = 0; place < 2; ++place) {
    for (int i = 0; i < count; ++i) own[i] = i + me;
    shmem_int_put(places[place], own, count, right);
    memset(own, 0, sizeof in_data);
    shmem_barrier_all();
    shmem_int_get(own, places[place], count, right);
    for (int i = 0; i < count; ++i) CHECK(places[place][i] == i + left && own[i] == i + me);
  }
  free(own);
  shmem_free(places[1]);
}

#define TEST_ATOMICS(T, ...)                                                          \
  do {                                                                                \
    static T word;                                                                    \
    T old[8];                                                                         \
    shmem_atomic_set(__VA_ARGS__& word, 10, right);                                   \
    shmem_fence();                                                                    \
    CHECK(shmem_atomic_swap(__VA_ARGS__& word, 20, right) == 10);                     \
    CHECK(shmem_atomic_compare_swap(__VA_ARGS__& word, 21, 0, right) == 20);          \
    CHECK(shmem_atomic_compare_swap(__VA_ARGS__& word, 20, 30, right) == 20);         \
    CHECK(shmem_atomic_fetch_add(__VA_ARGS__& word, (T)(-2), right) == 30);           \
    CHECK(shmem_atomic_fetch_inc(__VA_ARGS__& word, right) == 28);                    \
    CHECK(shmem_atomic_fetch_and(__VA_ARGS__& word, 7, right) == 29);                 \
    CHECK(shmem_atomic_fetch_or(__VA_ARGS__& word, 12, right) == 5);                  \
    CHECK(shmem_atomic_fetch_xor(__VA_ARGS__& word, 6, right) == 13);                 \
    shmem_atomic_add(__VA_ARGS__& word, 19, right), shmem_fence();                    \
    shmem_atomic_inc(__VA_ARGS__& word, right), shmem_fence();                        \
    shmem_atomic_and(__VA_ARGS__& word, 45, right), shmem_fence();                    \
    shmem_atomic_or(__VA_ARGS__& word, 65, right), shmem_fence();                     \
    shmem_atomic_xor(__VA_ARGS__& word, 6, right), shmem_fence();                     \
    shmem_atomic_fetch_nbi(__VA_ARGS__ old, &word, right), shmem_quiet();             \
    shmem_atomic_swap_nbi(__VA_ARGS__ old + 1, &word, 1, right), shmem_quiet();       \
    shmem_atomic_compare_swap_nbi(__VA_ARGS__ old + 2, &word, 1, 2, right);           \
    shmem_quiet(), shmem_atomic_fetch_inc_nbi(__VA_ARGS__ old + 3, &word, right);     \
    shmem_quiet(), shmem_atomic_fetch_add_nbi(__VA_ARGS__ old + 4, &word, 4, right);  \
    shmem_quiet(), shmem_atomic_fetch_and_nbi(__VA_ARGS__ old + 5, &word, 13, right); \
    shmem_quiet(), shmem_atomic_fetch_or_nbi(__VA_ARGS__ old + 6, &word, 9, right);   \
    shmem_quiet(), shmem_atomic_fetch_xor_nbi(__VA_ARGS__ old + 7, &word, 3, right);  \
    shmem_quiet();                                                                    \
    CHECK(memcmp(old, (T[]){75, 75, 1, 2, 3, 7, 5, 13}, sizeof old) == 0);            \
    CHECK(shmem_atomic_fetch(__VA_ARGS__& word, right) == 14);                        \
  } while (0)

static void test_atomics(shmem_ctx_t context) {
  TEST_ATOMICS(int32_t, );
  TEST_ATOMICS(unsigned long long, context, );

  static float real;
  shmem_atomic_set(&real, 1.5F, right), shmem_fence();
  CHECK(shmem_atomic_swap(&real, -0.25F, right) == 1.5F && shmem_atomic_fetch(&real, right) == -0.25F);

  static long old;
  shmem_set(&old, 1, right), shmem_fence();
  CHECK(shmem_swap(&old, 2, right) == 1 && shmem_cswap(&old, 2, 3, right) == 2);
  CHECK(shmem_finc(&old, right) == 3 && shmem_fadd(&old, 5, right) == 4);
  shmem_inc(&old, right), shmem_add(&old, 10, right), shmem_quiet();
  CHECK(shmem_fetch(&old, right) == 20);
}

/* Each thread of each PE counts, once with atomics and once under a lock. */
enum { rounds = 40 };
static long counted, guarded, lock;

static void* count(void* unused) {
  shmem_ctx_t context;
  CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) == 0);
  for (int round = 0; round < rounds; ++round) {
    shmem_atomic_inc(context, &counted, 0);
    if (round % 2 == 0 || shmem_test_lock(&lock) != 0) shmem_set_lock(&lock);
    shmem_p(&guarded, shmem_g(&guarded, pes - 1) + 1, pes - 1);
    shmem_clear_lock(&lock);
  }
  shmem_ctx_destroy(context);
  return unused;
}

static void test_contention(int threads) {
  pthread_t others[2];
  for (int thread = 1; thread < threads; ++thread) pthread_create(&others[thread - 1], NULL, count, NULL);
  count(NULL);
  for (int thread = 1; thread < threads; ++thread) pthread_join(others[thread - 1], NULL);
  shmem_barrier_all();
  const long total = (long)pes * threads * rounds;
  CHECK(shmem_g(&counted, 0) == total && shmem_g(&guarded, pes - 1) == total && lock == 0);
  shmem_barrier_all();
  if (me == 0) shmem_set_lock(&lock);
  shmem_barrier_all();
  CHECK(shmem_test_lock(&lock) == 1);
  shmem_barrier_all();
  if (me == 0) shmem_clear_lock(&lock);
}

#define TEST_WAITING(T)                                                                                      \
  do {                                                                                                       \
    static T flags[4];                                                                                       \
    const T values[4] = {1, 0, (T)(-1), 9};                                                                  \
    const int not_last[4] = {0, 0, 0, 1}, none[4] = {1, 1, 1, 1};                                            \
    size_t indices[4];                                                                                       \
    CHECK(!shmem_test(flags, SHMEM_CMP_NE, 0) &&                                                             \
          shmem_test_any(flags, 4, NULL, SHMEM_CMP_GT, 0) == SIZE_MAX);                                      \
    shmem_barrier_all();                                                                                     \
    shmem_p(flags + 2, values[2], right);                                                                    \
    CHECK(shmem_wait_until_any(flags, 4, NULL, SHMEM_CMP_NE, 0) == 2);                                       \
    CHECK(shmem_wait_until_some(flags, 4, indices, NULL, SHMEM_CMP_NE, 0) == 1 && indices[0] == 2);          \
    CHECK(shmem_test(flags + 2, SHMEM_CMP_LT, 1) == (values[2] < 1));                                        \
    shmem_barrier_all();                                                                                     \
    shmem_p(flags, 1, right);                                                                                \
    shmem_wait_until_all_vector(flags, 4, not_last, SHMEM_CMP_EQ, values);                                   \
    shmem_wait_until(flags, SHMEM_CMP_GE, 1);                                                                \
    shmem_wait_until_all(flags, 2, NULL, SHMEM_CMP_LE, 1);                                                   \
    CHECK(shmem_wait_until_any_vector(flags, 4, NULL, SHMEM_CMP_LT, values) == 3);                           \
    CHECK(shmem_wait_until_some_vector(flags, 4, indices, NULL, SHMEM_CMP_EQ, values) == 3);                 \
    CHECK(shmem_test_some(flags, 4, indices, not_last, SHMEM_CMP_EQ, 0) == 1 && indices[0] == 1);            \
    CHECK(shmem_test_some_vector(flags, 4, indices, NULL, SHMEM_CMP_NE, values) == 1 && indices[0] == 3);    \
    CHECK(shmem_test_any_vector(flags, 4, not_last, SHMEM_CMP_NE, values) == SIZE_MAX);                      \
    CHECK(shmem_test_all_vector(flags, 4, NULL, SHMEM_CMP_LE, values));                                      \
    CHECK(!shmem_test_all(flags, 4, NULL, SHMEM_CMP_EQ, 1) &&                                                \
          shmem_test_all(flags, 4, none, SHMEM_CMP_EQ, 1));                                                  \
    CHECK(shmem_wait_until_any(flags, 4, none, SHMEM_CMP_EQ, 7) == SIZE_MAX);                                \
    CHECK(shmem_wait_until_some(flags, 0, indices, NULL, SHMEM_CMP_EQ, 7) == 0);                             \
    for (int seen = 0; seen != 7;) seen |= 1 << shmem_test_any_vector(flags, 4, NULL, SHMEM_CMP_EQ, values); \
  } while (0)

static void test_waiting(void) {
  TEST_WAITING(short);
  TEST_WAITING(unsigned);
  TEST_WAITING(long);
  static long flag;
  shmem_long_p(&flag, 3, right);
  shmem_wait(&flag, 0);
  CHECK(flag == 3);
  /* Polling through the library must serve other hosts too. */
  static int polled;
  shmem_atomic_inc(&polled, right);
  while (shmem_g(&polled, me) == 0) continue;
}

/* Within a node the target need not call the library. */
static void test_target_that_only_spins(void) {
  static volatile long in_data;
  volatile long* in_heap = shmem_calloc(1, sizeof(long));
  const int own = shmem_team_my_pe(SHMEM_TEAM_SHARED);
  const int next = shmem_team_translate_pe(SHMEM_TEAM_SHARED, own + 1, WORLD);
  while (own != 0 && (in_data != 1 || *in_heap != 2)) sched_yield();
  if (next >= 0) {
    CHECK(shmem_atomic_fetch_inc((long*)&in_data, next) == 0 && shmem_g(&me, next) == next);
    shmem_p((long*)in_heap, 2, next);
  }
  shmem_free((void*)in_heap);
}

/* Seeded calls, after each of which every block must be symmetric, aligned and intact. */
static void test_heap(void) {
  enum { slots = 12 };
  unsigned char* blocks[slots] = {0};
  size_t sizes[slots] = {0};
  unsigned seed = 7;
  for (int step = 0; step < 150; ++step) {
    const int slot = rand_r(&seed) % slots, kind = rand_r(&seed) % 4;
    const size_t size = 1 + rand_r(&seed) % 3000, alignment = 8U << rand_r(&seed) % 12;
    const size_t kept = kind != 0 ? 0 : sizes[slot] < size ? sizes[slot] : size;
    if (kind != 0) shmem_free(blocks[slot]);
    unsigned char* block = kind == 0   ? shmem_realloc(blocks[slot], size)
                           : kind == 1 ? shmem_calloc(size, 1)
                           : kind == 2 ? shmem_align(alignment, size)
                                       : shmem_malloc_with_hints(size, SHMEM_MALLOC_ATOMICS_REMOTE);
    CHECK((uintptr_t)block % (kind == 2 ? alignment : _Alignof(max_align_t)) == 0);
    for (size_t i = 0; kind == 1 && i < size; ++i) CHECK(block[i] == 0);
    memset(block + kept, slot + me, size - kept);
    blocks[slot] = block, sizes[slot] = size;
    shmem_sync_all();
    CHECK(shmem_g(block + size - 1, right) == slot + right);
    for (int each = 0; each < slots; ++each) {
      for (size_t i = 0; i < sizes[each]; i += 16) CHECK(blocks[each][i] == each + me);
    }
  }
  for (int slot = 0; slot < slots; ++slot) shfree(blocks[slot]);
  /* The gaps have joined again, and a size that differs by PE does no harm. */
  void* whole = shmalloc((512 << 20) - 4096 * me);
  int* after = shmem_malloc(sizeof(int));
  *after = me;
  shmem_sync_all();
  CHECK(whole != NULL && shmem_g(after, right) == right && shmem_malloc(0) == NULL);
  CHECK(shmem_realloc(whole, 0) == NULL);
  shmem_free(after);
}

static void test_teams(void) {
  shmem_team_t reversed, row, column, none;
  shmem_team_config_t config = {3};
  CHECK(shmem_team_split_strided(WORLD, pes - 1, -1, pes, &config, SHMEM_TEAM_NUM_CONTEXTS, &reversed) == 0);
  config.num_contexts = 0;
  CHECK(shmem_team_get_config(reversed, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0 && config.num_contexts == 3);
  CHECK(shmem_team_my_pe(reversed) == pes - 1 - me && shmem_team_n_pes(reversed) == pes);
  CHECK(shmem_team_split_strided(WORLD, 0, 1, pes + 1, NULL, 0, &none) != 0 && none == SHMEM_TEAM_INVALID);
  CHECK(shmem_team_my_pe(none) == -1 && shmem_team_translate_pe(WORLD, 0, none) == -1 &&
        shmem_sync(none) != 0);

  shmem_ctx_t context;
  CHECK(shmem_team_create_ctx(reversed, 0, &context) == 0);
  CHECK(shmem_ctx_get_team(context, &none) == 0 && none == reversed && shmem_g(context, &me, 0) == pes - 1);

  CHECK(shmem_team_split_2d(reversed, 2, NULL, 0, &row, NULL, 0, &column) == 0);
  const int x = (pes - 1 - me) % 2, y = (pes - 1 - me) / 2;
  CHECK(shmem_team_my_pe(row) == x && shmem_team_my_pe(column) == y);
  CHECK(shmem_team_translate_pe(column, 0, WORLD) == pes - 1 - x);
  static int one = 1, members;
  CHECK(shmem_sum_reduce(column, &members, &one, 1) == 0 && members == (pes + 1 - x) / 2);
  CHECK(shmem_sync(row) == 0);
  shmem_team_destroy(row), shmem_team_destroy(column), shmem_team_destroy(reversed);
}

/* `own` and `size` are of the team or set that the calls use. */
#define TEST_MOVES(broadcast, fcollect, collect, alltoall, alltoalls, root_keeps)                     \
  do {                                                                                                \
    for (int i = 0; i < 3 * most_pes; ++i) from[i] = 100 * own + i, to[i] = -1;                       \
    (broadcast);                                                                                      \
    CHECK(to[1] == (own == size - 1 && (root_keeps) ? -1 : 100 * (size - 1) + 1) && to[2] == -1);     \
    (fcollect);                                                                                       \
    for (int i = 0; i < 2 * size; ++i) CHECK(to[i] == 100 * (i / 2) + i % 2);                         \
    (collect);                                                                                        \
    for (int pe = 0, next = 0; pe < size; ++pe) {                                                     \
      for (int i = 0; i < pe % 3; ++i) CHECK(to[next++] == 100 * pe + i);                             \
    }                                                                                                 \
    (alltoall);                                                                                       \
    for (int i = 0; i < 2 * size; ++i) CHECK(to[i] == 100 * (i / 2) + 2 * own + i % 2);               \
    memset(to, 0, sizeof to);                                                                         \
    (alltoalls);                                                                                      \
    for (int pe = 0; pe < size; ++pe) CHECK(to[2 * pe] == 100 * pe + 3 * own && to[2 * pe + 1] == 0); \
  } while (0)

static int from[3 * most_pes], to[3 * most_pes];

static void test_collectives_on_teams(void) {
  const int own = me, size = pes;
  TEST_MOVES(shmem_broadcast(WORLD, to, from, 2, size - 1), shmem_fcollect(WORLD, to, from, 2),
             shmem_collect(WORLD, to, from, own % 3), shmem_alltoallmem(WORLD, to, from, 2 * sizeof(int)),
             shmem_alltoalls(WORLD, to, from, 2, 3, 1), 0);

  static unsigned char bits, byte;
  bits = 1 << me | 1;
  CHECK(shmem_and_reduce(WORLD, &byte, &bits, 1) == 0 && byte == 1);
  CHECK(shmem_or_reduce(WORLD, &byte, &bits, 1) == 0 && byte == (1 << pes) - 1);
  CHECK(shmem_xor_reduce(WORLD, &bits, &bits, 1) == 0 && bits == (1 << pes) - 2 + pes % 2);
  static ptrdiff_t numbers[2];
  numbers[0] = me - 1;
  CHECK(shmem_max_reduce(WORLD, numbers + 1, numbers, 1) == 0 && numbers[1] == pes - 2);
  CHECK(shmem_min_reduce(WORLD, numbers + 1, numbers, 1) == 0 && numbers[1] == -1);
  static double complex unit = I, result;
  const double complex powers[] = {1, I, -1, -I};
  CHECK(shmem_sum_reduce(WORLD, &result, &unit, 1) == 0 && result == pes * I);
  CHECK(shmem_prod_reduce(WORLD, &result, &unit, 1) == 0 && result == powers[pes % 4]);
}

/* The even PEs and the odd ones, side by side. */
static void test_collectives_on_active_sets(void) {
  static long sync[SHMEM_SYNC_SIZE] = {SHMEM_SYNC_VALUE, SHMEM_SYNC_VALUE, SHMEM_SYNC_VALUE};
  const int own = me / 2, size = (pes + 1 - me % 2) / 2;
#define SET me % 2, 1, size
  TEST_MOVES(shmem_broadcast32(to, from, 2, size - 1, SET, sync), shmem_fcollect64(to, from, 1, SET, sync),
             shmem_collect32(to, from, own % 3, SET, sync), shmem_alltoall64(to, from, 1, SET, sync),
             shmem_alltoalls32(to, from, 2, 3, 1, SET, sync), 1);

  static int value, result, work[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
  void (*reductions[])(int*, const int*, int, int, int, int, int*, long*) = {
      shmem_int_and_to_all, shmem_int_or_to_all,  shmem_int_xor_to_all, shmem_int_max_to_all,
      shmem_int_min_to_all, shmem_int_sum_to_all, shmem_int_prod_to_all};
  int expected[] = {~0, 0, 0, size + 1, 2, 0, 1};
  for (int term = 2; term < size + 2; ++term)
    expected[0] &= term, expected[1] |= term, expected[2] ^= term, expected[5] += term, expected[6] *= term;
  value = own + 2;
  for (int op = 0; op < 7; ++op) {
    reductions[op](&result, &value, 1, SET, work, sync);
    CHECK(result == expected[op]);
  }
  shmem_sync(SET, sync);
  shmem_p(&result, -me, me % 2 + (own + 1) % size * 2);
  shmem_barrier(SET, sync);
  CHECK(result == -(me % 2 + (own + size - 1) % size * 2) && sync[0] == SHMEM_SYNC_VALUE);
}

/* Each of the two writes after the fork, and neither may see the other's. */
static void test_fork(void) {
  static volatile int initialized = 1, blank[1 << 16];
  int gate[2];
  blank[50000] = 2;
  CHECK(pipe(gate) == 0);
  const pid_t child = fork();
  if (child == 0) {
    char byte;
    const int is_as_before =
        read(gate[0], &byte, 1) == 1 && initialized == 1 && blank[50000] == 2 && !blank[9];
    initialized = blank[9] = 5;
    _exit(is_as_before ? 0 : 1);
  }
  initialized = 3, blank[50000] = blank[9] = 4;
  int status = -1;
  CHECK(write(gate[1], "", 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
  shmem_barrier_all();
  CHECK(initialized == 3 && shmem_g((int*)&blank[9], right) == 4);
}

int main(int count, char** arguments) {
  const int has_threads = count > 1 && strcmp(arguments[1], "--thread-multiple") == 0;
  const int requested = has_threads ? SHMEM_THREAD_MULTIPLE : SHMEM_THREAD_SINGLE;
  int provided = -1, queried = -1;
  CHECK(shmem_init_thread(requested, &provided) == 0);
  shmem_query_thread(&queried);
  me = shmem_my_pe(), pes = shmem_n_pes();
  left = (me + pes - 1) % pes, right = (me + 1) % pes;
  CHECK(provided == requested && queried == requested && pes <= most_pes);
  shmem_ctx_t context;
  CHECK(shmem_ctx_create(SHMEM_CTX_SERIALIZED, &context) == 0);

  test_queries();
  test_transfers(context);
  test_long_transfers();
  test_atomics(context);
  test_contention(has_threads ? 3 : 1);
  test_waiting();
  test_target_that_only_spins();
  test_heap();
  test_teams();
  test_collectives_on_teams();
  test_collectives_on_active_sets();
  test_fork();
  shmem_finalize();
  return 0;
}
