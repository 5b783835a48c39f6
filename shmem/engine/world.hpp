#pragma once

#include <deque>
#include <map>
#include <memory>
#include <tuple>

#include "mpi/core/communicator.hpp"
#include "mpi/core/lane.hpp"
#include "mpi/datatype/buffer.hpp"
#include "shmem/engine.hpp"
#include "shmem/engine/allocator.hpp"

namespace skua::rma {
class Window;
}

namespace skua::shmem {

class Team;

// A context only numbers PEs. All share the windows, so a quiet on one completes the operations of all.
class Context : public Object<Context> {
 public:
  explicit Context(Team& owner) : team(owner) {}
  Context(Predefined handle, Team& owner) : Object(handle), team(owner) {}

  Team& team;
};

class Team : public Object<Team> {
 public:
  explicit Team(Ref<Communicator> members) : comm(std::move(members)) {}
  Team(Predefined handle, Ref<Communicator> members) : Object(handle), comm(std::move(members)) {}

  // Null for SHMEM_TEAM_INVALID. Throws for a handle that names no team.
  static Team* of(shmem_team_t handle);
  shmem_team_t handle() const { return reinterpret_cast<shmem_team_t>(std::uintptr_t{index()}); }

  // Throws unless the team has such a PE.
  void check(int pe, const char* name = "pe") const;

  Ref<Communicator> comm;
  shmem_team_config_t config{};
  std::map<HandleIndex, std::unique_ptr<Context>> contexts;
};

// A symmetric region, and the window on it, which is in one passive epoch for all its life.
struct Exposure : Region {
  rma::Window* window = nullptr;
  std::vector<Neighbour> mapped;
};

// All that exists from shmem_init to shmem_finalize.
struct World {
  // The heap starts at a multiple of this on every PE.
  static constexpr std::size_t heap_alignment = 64 * MiB;

  Communicator& comm() const { return *everyone->comm; }
  const Exposure& heap() const { return exposures.front(); }
  // Null for an address that is not symmetric.
  const Exposure* find(const volatile void* address) const;
  // Throws unless all the bytes are symmetric.
  const Exposure& locate(const volatile void* address, std::size_t bytes) const;
  Team& adopt(std::unique_ptr<Team> team);

  int thread_level = SHMEM_THREAD_SINGLE;
  Team* everyone = nullptr;
  std::deque<Exposure> exposures;
  std::optional<Allocator> allocator;
  bool has_reported_full_heap = false;
  // The lane of the heap's window. Waiting on it drives the others too.
  Lane* lane = nullptr;

  // Guards the two maps and each team's contexts.
  OptionalMutex mutex;
  std::map<HandleIndex, std::unique_ptr<Team>> teams;
  // By first PE, stride, size and what tells concurrent calls apart.
  std::map<std::tuple<int, int, int, std::size_t>, shmem_team_t> active_sets;
  bool has_concurrent_calls = false;
};

// Throws outside shmem_init and shmem_finalize.
World& world();

// Collective. It also does what a barrier does.
std::size_t largest_of_all(std::size_t own);

// One side of a transfer. Throws for bad arguments.
struct Elements {
  static Elements destination_of(const Transfer& transfer);
  static Elements source_of(const Transfer& transfer);

  Buffer buffer;
  // The bytes from the first element to the end of the last.
  std::size_t span = 0;
  Ref<Datatype> strided_type;
};

}  // namespace skua::shmem
