// The start and the end.

#include "shmem/engine/world.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "mpi/comm/creation.hpp"
#include "mpi/comm/lifecycle.hpp"
#include "mpi/rma/window.hpp"
#include "shmem/engine/settings.hpp"
#include "shmem/engine/static_data.hpp"
#include "transport/processes.hpp"
#include "transport/shm/heap.hpp"

namespace skua::shmem {

Directory directory;

namespace {

World* current = nullptr;
// Calls of shmem_init that have not been finalized.
int users = 0;
// The process that last made one.
pid_t owner = 0;

Predefined predefined(const void* handle) {
  return {static_cast<HandleIndex>(reinterpret_cast<std::uintptr_t>(handle))};
}

bool is_true_anywhere(bool own) { return largest_of_all(own ? 1 : 0) != 0; }

// `exposed` is the same memory as `own`, at the address by which others can map it.
void expose(std::span<std::byte> own, std::byte* exposed) {
  Communicator& comm = current->comm();
  const rma::Window::Extent extent{exposed, std::ssize(own)};
  Exposure& exposure = current->exposures.emplace_back();
  exposure.window = make_ref<rma::Window>(rma::Flavor::create, extent, Info::none(), comm).detach();
  exposure.window->lock_all(false);
  exposure.mapped.resize(comm.size());
  for (int pe = 0; pe < comm.size(); ++pe) {
    const rma::Window::Extent there = exposure.window->shared_extent(pe);
    if (there.base == nullptr || there.bytes != extent.bytes) continue;
    exposure.mapped[pe] = {pe == comm.rank() ? own.data() : there.base,
                           &transport::process(pe).neighbour().mailbox().alarm};
  }
  static_cast<Region&>(exposure) = {reinterpret_cast<std::uintptr_t>(own.data()), own.size(),
                                    exposure.mapped.data()};
}

void expose_heap(std::size_t requested) {
  // The spare MiB makes up for rounding blocks to cache lines.
  const std::size_t bytes = round_up(largest_of_all(requested), MiB) + MiB;
  std::byte* start = nullptr;
  try {
    constexpr auto backing = transport::shm::SharedFile::Backing::on_first_touch;
    start = transport::shm::heap().allocate(bytes, backing, World::heap_alignment).data;
  } catch (const Error& error) {
    fail(error.error_class(), error.what(), " for the symmetric heap; SHMEM_SYMMETRIC_SIZE sets its size");
  }
  expose({start, bytes}, start);
  current->allocator.emplace(bytes);
  current->lane = &current->heap().window->communicator().lane();
}

// Where the PEs run different programs, some may have more segments than others.
void expose_static_data() {
  std::vector<StaticSegment> segments = writable_segments();
  segments.resize(largest_of_all(segments.size()));
  for (const auto& [pages, shared] : segments) expose(pages, shared != nullptr ? shared : pages.data());
}

void create_shared_team() {
  std::vector<ProcessId> neighbours;
  for (int pe = 0; pe < current->comm().size(); ++pe) {
    if (current->heap().mapped[pe].base != nullptr) neighbours.push_back(pe);
  }
  current->adopt(std::make_unique<Team>(predefined(SHMEM_TEAM_SHARED),
                                        comm::create(current->comm(), *Group::of(std::move(neighbours)))));
}

std::size_t mapped_pes(const Exposure& exposure) {
  return std::ranges::count_if(exposure.mapped, [](const Neighbour& pe) { return pe.base != nullptr; });
}

void publish_directory() {
  const std::deque<Exposure>& exposures = current->exposures;
  const bool is_all_mapped = !is_true_anywhere(std::ranges::any_of(
      exposures, [](const Exposure& exposure) { return mapped_pes(exposure) != exposure.mapped.size(); }));
  directory = {.heap = exposures[0],
               .static_data = exposures.size() > 1 ? Region(exposures[1]) : Region(),
               .pe_count = current->comm().size(),
               .is_all_mapped = is_all_mapped,
               .polls_must_yield = !is_all_mapped || transport::node_load().is_oversubscribed()};
}

void show_layout() {
  for (const Exposure& exposure : current->exposures) {
    const std::string line =
        concat("PE ", own_pe(), ": ", &exposure == &current->heap() ? "heap" : "static data", " of ",
               exposure.bytes, " bytes at ", reinterpret_cast<void*>(exposure.start), "; ",
               mapped_pes(exposure), " of ", pe_count(), " PEs are mapped\n");
    std::fputs(line.c_str(), stderr);
  }
}

// A program that began with start_pes has no call to end with, and many others leave theirs out.
void finalize_at_exit(int status, void* /*argument*/) try {
  while (status == 0 && users != 0 && getpid() == owner) finalize();
} catch (...) {
  report_failure("exit");
}

std::string own_name() { return runtime::has_started() ? concat("PE ", runtime::self(), ": ") : ""; }

}  // namespace

World& world() {
  if (current == nullptr)
    fail(ErrorClass::other, owner == 0 ? "called before shmem_init" : "called after shmem_finalize");
  return *current;
}

void initialize(int thread_level) {
  if (thread_level < SHMEM_THREAD_SINGLE || thread_level > SHMEM_THREAD_MULTIPLE) {
    fail(ErrorClass::arg, "requested is ", thread_level,
         ", but must be from SHMEM_THREAD_SINGLE (0) to SHMEM_THREAD_MULTIPLE (3)");
  }
  if (users++ != 0) return;
  const Settings settings;
  share_static_data();
  comm::begin_use(thread_level == SHMEM_THREAD_MULTIPLE);
  if (std::exchange(owner, getpid()) == 0) on_exit(finalize_at_exit, nullptr);

  current = new World{.thread_level = thread_level};
  Team& everyone = current->adopt(std::make_unique<Team>(
      predefined(SHMEM_TEAM_WORLD),
      comm::create_from_group(runtime::job_group(), "OpenSHMEM", Info::none(), Errhandler::fatal())));
  current->everyone = &everyone;
  const Predefined default_context{predefined(SHMEM_CTX_DEFAULT).index >> 1};
  everyone.contexts[default_context.index] = std::make_unique<Context>(default_context, everyone);
  current->has_concurrent_calls = is_true_anywhere(thread_level == SHMEM_THREAD_MULTIPLE);
  expose_heap(settings.heap_bytes);
  expose_static_data();
  create_shared_team();
  publish_directory();
  if (own_pe() == 0) settings.announce();
  if (settings.shows_layout) show_layout();
}

void finalize() {
  if (users == 0 && owner != 0) return;
  flush_all();
  synchronize(SHMEM_TEAM_WORLD);
  if (--users != 0) return;
  const std::unique_ptr<World> ended(std::exchange(current, nullptr));
  directory = {};
  for (const Exposure& exposure : ended->exposures) {
    exposure.window->unlock_all();
    exposure.window->free();
  }
  transport::shm::heap().release(reinterpret_cast<void*>(ended->heap().start));
  ended->teams.clear();
  comm::end_use();
}

void end_job(int status) {
  std::fflush(nullptr);
  pmix::abort_job(status, concat(own_name(), "the program called shmem_global_exit with status ", status));
}

int thread_level() { return world().thread_level; }
int own_pe() { return world().comm().rank(); }
int pe_count() { return world().comm().size(); }

// Anything that is not a std::exception, such as a thread's cancellation, goes on unwinding.
void report_failure(const char* function) try { throw; } catch (const std::exception& error) {
  pmix::abort_job(1, concat(own_name(), function, ": ", error.what()));
}

}  // namespace skua::shmem
