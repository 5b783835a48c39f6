// Teams, active sets and contexts. A team is a communicator, so making one takes no messages.

#include "mpi/comm/creation.hpp"
#include "shmem/engine/world.hpp"

namespace skua::shmem {
namespace {

constexpr int failed = -1;

template <class T>
T& object_of(const void* handle, std::uintptr_t index, const char* kind) {
  world();
  T* object = index < HandleTable::limit ? T::find(static_cast<HandleIndex>(index)) : nullptr;
  if (object == nullptr) fail(ErrorClass::arg, handle, " is not a ", kind, ", or has been destroyed");
  return *object;
}

Context& context_of(shmem_ctx_t handle) {
  if (handle == SHMEM_CTX_INVALID) fail(ErrorClass::arg, "ctx is SHMEM_CTX_INVALID");
  return object_of<Context>(handle, reinterpret_cast<std::uintptr_t>(handle) >> 1, "context");
}

// Null unless the numbers name different PEs of the team.
Ref<Group> select(const Team& team, Progression members) {
  const auto is_in_team = [&](std::int64_t pe) { return pe >= 0 && pe < team.comm->size(); };
  const std::int64_t last = members.start + std::int64_t{members.stride} * (std::int64_t{members.size} - 1);
  if (members.size < 1 || !is_in_team(members.start) || !is_in_team(last)) return nullptr;
  if (members.stride == 0 && members.size > 1) return nullptr;
  std::vector<ProcessId> processes(members.size);
  for (int pe = 0; pe < members.size; ++pe)
    processes[pe] = team.comm->group().process(members.start + pe * members.stride);
  return Group::of(std::move(processes));
}

// The same on every PE for one symmetric address.
std::size_t symmetric_number(const void* address) {
  return world().locate(address, 1).offset_of(address) * 2 + (world().heap().holds(address) ? 1 : 0);
}

bool is_valid(const NewTeam& team) {
  if (team.config_mask == 0) return true;
  return team.config_mask == SHMEM_TEAM_NUM_CONTEXTS && team.config != nullptr &&
         team.config->num_contexts >= 0;
}

}  // namespace

Team* Team::of(shmem_team_t handle) {
  if (handle == SHMEM_TEAM_INVALID) return nullptr;
  return &object_of<Team>(handle, reinterpret_cast<std::uintptr_t>(handle), "team");
}

void Team::check(int pe, const char* name) const {
  if (pe >= 0 && pe < comm->size()) return;
  fail(ErrorClass::rank, name, " is ", pe, ", but must be from 0 to ", comm->size() - 1);
}

Team& World::adopt(std::unique_ptr<Team> team) {
  const Guard guard(mutex);
  std::unique_ptr<Team>& place = teams[team->index()];
  return *(place = std::move(team));
}

int own_pe(shmem_team_t handle) {
  const Team* team = Team::of(handle);
  return team == nullptr ? failed : team->comm->rank();
}

int pe_count(shmem_team_t handle) {
  const Team* team = Team::of(handle);
  return team == nullptr ? failed : team->comm->size();
}

int get_config(shmem_team_t handle, long mask, shmem_team_config_t* config) {
  const Team* team = Team::of(handle);
  if (team == nullptr || (mask & ~SHMEM_TEAM_NUM_CONTEXTS) != 0) return failed;
  if (mask != 0) pointee(config) = team->config;
  return 0;
}

int translate(shmem_team_t from, int pe, shmem_team_t to) {
  if (pe < 0 || pe >= pe_count(from) || to == SHMEM_TEAM_INVALID) return failed;
  const int found = Team::of(from)->comm->group().translate(pe, Team::of(to)->comm->group());
  return found == undefined ? failed : found;
}

int split(shmem_team_t handle, Progression members, const NewTeam& wanted) {
  pointee(wanted.handle) = SHMEM_TEAM_INVALID;
  const Team* parent = Team::of(handle);
  const Ref<Group> group = parent == nullptr ? nullptr : select(*parent, members);
  if (!group) return failed;
  // Only members need give a valid configuration, and all must take the step that names the communicator.
  Ref<Communicator> comm = comm::create(*parent->comm, *group);
  if (!comm) return 0;
  if (!is_valid(wanted)) return failed;
  Team& team = world().adopt(std::make_unique<Team>(std::move(comm)));
  if (wanted.config_mask != 0) team.config = *wanted.config;
  *wanted.handle = team.handle();
  return 0;
}

int split_grid(shmem_team_t parent, int width, const NewTeam& row, const NewTeam& column) {
  pointee(row.handle) = pointee(column.handle) = SHMEM_TEAM_INVALID;
  if (parent == SHMEM_TEAM_INVALID || width < 1 || !is_valid(row) || !is_valid(column)) return failed;
  const int size = pe_count(parent);
  const int x = own_pe(parent) % width;
  const int row_start = own_pe(parent) - x;
  split(parent, {row_start, 1, std::min(width, size - row_start)}, row);
  return split(parent, {x, width, static_cast<int>(divide_up(size - x, width))}, column);
}

void destroy(shmem_team_t handle) {
  const Team* team = Team::of(handle);
  if (team == nullptr) return;
  if (team->is_predefined()) fail(ErrorClass::arg, "a predefined team cannot be destroyed");
  flush_all();
  const Guard guard(world().mutex);
  world().teams.erase(team->index());
}

shmem_team_t active_set(int start, int log_stride, int size, const long* sync) {
  World& state = world();
  // Threads may be in collectives of one set at once if each has its own pSync.
  const std::size_t occasion = state.has_concurrent_calls ? symmetric_number(sync) : 0;
  const std::tuple key(start, log_stride, size, occasion);
  {
    const Guard guard(state.mutex);
    if (const auto known = state.active_sets.find(key); known != state.active_sets.end())
      return known->second;
  }
  const bool has_stride = log_stride >= 0 && log_stride < 31;
  const Ref<Group> group = has_stride ? select(*state.everyone, {start, 1 << log_stride, size}) : nullptr;
  const std::string name = concat("PE_start ", start, ", logPE_stride ", log_stride, " and PE_size ", size);
  if (!group) fail(ErrorClass::arg, name, " are no active set of PEs from 0 to ", pe_count() - 1);
  Ref<Communicator> comm = comm::create_from_group(*group, concat("OpenSHMEM ", name, ' ', occasion),
                                                   Info::none(), Errhandler::fatal());
  if (!comm) fail(ErrorClass::arg, "this PE is not in the active set of ", name);
  shmem_team_t handle = state.adopt(std::make_unique<Team>(std::move(comm))).handle();
  const Guard guard(state.mutex);
  return state.active_sets[key] = handle;
}

int create_context(shmem_team_t handle, long options, shmem_ctx_t* result) {
  pointee(result) = SHMEM_CTX_INVALID;
  Team* team = Team::of(handle);
  constexpr long known_options = SHMEM_CTX_PRIVATE | SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE;
  if (team == nullptr || (options & ~known_options) != 0) return failed;
  auto context = std::make_unique<Context>(*team);
  const std::uintptr_t index = context->index();
  *result = reinterpret_cast<shmem_ctx_t>(index << 1 | (handle == SHMEM_TEAM_WORLD ? world_context_bit : 0));
  const Guard guard(world().mutex);
  team->contexts.emplace(index, std::move(context));
  return 0;
}

void destroy(shmem_ctx_t handle) {
  if (handle == SHMEM_CTX_INVALID) return;
  const Context& context = context_of(handle);
  if (context.is_predefined()) fail(ErrorClass::arg, "SHMEM_CTX_DEFAULT cannot be destroyed");
  flush_all();
  const Guard guard(world().mutex);
  context.team.contexts.erase(context.index());
}

int get_team(shmem_ctx_t handle, shmem_team_t* team) {
  pointee(team) = handle == SHMEM_CTX_INVALID ? SHMEM_TEAM_INVALID : context_of(handle).team.handle();
  return handle == SHMEM_CTX_INVALID ? failed : 0;
}

// A process of this job has its PE's number as its id.
int translate_to_world(shmem_ctx_t handle, int pe) {
  const Team& team = context_of(handle).team;
  team.check(pe);
  return team.comm->group().process(pe);
}

}  // namespace skua::shmem
