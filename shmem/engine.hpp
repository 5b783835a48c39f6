#pragma once

#include <cstddef>
#include <cstdint>

#include "mpi/base/arithmetic.hpp"
#include "mpi/base/error.hpp"
#include "mpi/datatype/predefined_type.hpp"
#include "shmem/types.h"
#include "transport/shm/mailbox.hpp"

// All that liboshmem asks of the MPI library, which exports it. The engine lives there so that a program
// that uses both has one runtime. It knows nothing of C's types, and throws what goes wrong.
#pragma GCC visibility push(default)
namespace skua::shmem {

// How this process reaches a region of one PE.
struct Neighbour {
  // Null unless it is mapped here.
  std::byte* base = nullptr;
  transport::shm::Alarm* alarm = nullptr;
};

// A range of symmetric addresses.
struct Region {
  std::uintptr_t start = 0;
  std::size_t bytes = 0;
  // By PE.
  const Neighbour* neighbours = nullptr;

  std::size_t offset_of(const volatile void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start;
  }
  bool holds(const volatile void* address) const { return offset_of(address) < bytes; }
};

// What the direct paths read. It is all zeros outside shmem_init and shmem_finalize, so they find nothing.
struct Directory {
  Region heap;
  Region static_data;
  int pe_count = 0;
  // Every PE has mapped every other's regions, so nothing is ever in flight and the CPU's atomics serve.
  bool is_all_mapped = false;
  // A PE that polls memory may keep others from its core, or from its help.
  bool polls_must_yield = false;
};
extern Directory directory;

// world.cpp

void initialize(int thread_level);
void finalize();
[[noreturn]] void end_job(int status);
int thread_level();
int own_pe();
int pe_count();
// For a catch block.
[[noreturn, gnu::cold]] void report_failure(const char* function);

template <class T>
T& pointee(T* pointer) {
  if (pointer == nullptr) fail(ErrorClass::arg, "a pointer for a result is NULL");
  return *pointer;
}

// static_data.cpp

// Moves the program's variables into shared memory, unless another thread may be writing to them.
void share_static_data() noexcept;

// heap.cpp

void* allocate(std::size_t bytes, std::size_t alignment = 1);
void* allocate_zeroed(std::size_t count, std::size_t width);
void* reallocate(void* block, std::size_t bytes);
void deallocate(void* block);

// access.cpp: what the direct paths leave over.

enum class Return : bool { at_once, when_done };

// In elements.
struct Strides {
  std::ptrdiff_t destination = 1;
  std::ptrdiff_t source = 1;
};

struct Transfer {
  void* destination;
  const void* source;
  std::size_t count;
  std::size_t width;
  Strides strides;
};

// On an integer of `width` bytes. What is not used is null.
struct Update {
  Operator op;
  std::size_t width;
  const void* operand;
  void* result = nullptr;
  const void* expected = nullptr;
};

void put_by_window(const Transfer& transfer, int pe, Return when);
void get_by_window(const Transfer& transfer, int pe, Return when);
void update_by_window(const void* target, const Update& update, int pe);
// These wait until all that was started has taken effect.
void flush(int pe);
void flush_all();
// For a call that the program may be polling with.
void stay_responsive();

bool is_symmetric(const void* address);
void* pointer_to(const void* address, int pe);
void* pointer_to(shmem_team_t team, const void* address, int pe);

// teams.cpp. What returns an int returns 0 for success.

// The PEs start, start + stride, and so on.
struct Progression {
  int start;
  int stride;
  int size;
};

struct NewTeam {
  const shmem_team_config_t* config;
  long config_mask;
  shmem_team_t* handle;
};

int own_pe(shmem_team_t team);
int pe_count(shmem_team_t team);
int get_config(shmem_team_t team, long mask, shmem_team_config_t* config);
int translate(shmem_team_t from, int pe, shmem_team_t to);
int split(shmem_team_t parent, Progression members, const NewTeam& team);
int split_grid(shmem_team_t parent, int width, const NewTeam& row, const NewTeam& column);
void destroy(shmem_team_t team);
// The team that stands for an active set.
shmem_team_t active_set(int start, int log_stride, int size, const long* sync);

// Set in the handle of a context that numbers PEs as SHMEM_TEAM_WORLD does.
inline constexpr std::uintptr_t world_context_bit = 1;

int create_context(shmem_team_t team, long options, shmem_ctx_t* context);
void destroy(shmem_ctx_t context);
int get_team(shmem_ctx_t context, shmem_team_t* team);
int translate_to_world(shmem_ctx_t context, int pe);

// collectives.cpp. They return 0, or -1 for SHMEM_TEAM_INVALID.

enum class AtRoot : bool { skip, copy };

int synchronize(shmem_team_t team);
int broadcast(shmem_team_t team, const Transfer& transfer, int root, AtRoot at_root);
int collect(shmem_team_t team, const Transfer& transfer);
int collect_equal(shmem_team_t team, const Transfer& transfer);
int all_to_all(shmem_team_t team, const Transfer& transfer);
int reduce(shmem_team_t team, void* destination, const void* source, std::size_t count, Operator op,
           PredefinedType type);

// waiting.cpp

// A comparison of each of this PE's variables, but for those whose entry in `excluded` is not 0.
struct Watch {
  const volatile void* variables;
  std::size_t count;
  const int* excluded;
  int comparison;
  // One for each variable, or null if all are compared with `value`.
  const void* values;
  std::uint64_t value;
  std::uint8_t width;
  bool is_signed;
};

void wait_for_all(const Watch& watch);
std::size_t wait_for_any(const Watch& watch);
std::size_t wait_for_some(const Watch& watch, std::size_t* indices);
std::uint64_t wait_for_signal(const Watch& watch);
bool test_all(const Watch& watch);
std::size_t test_any(const Watch& watch);
std::size_t test_some(const Watch& watch, std::size_t* indices);

// locks.cpp

void set_lock(volatile long* lock);
bool try_lock(volatile long* lock);
void clear_lock(volatile long* lock);

}  // namespace skua::shmem
#pragma GCC visibility pop
