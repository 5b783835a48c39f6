// Every type starts with one split of the parent, since a rank that passes MPI_UNDEFINED cannot know what the
// others pass. Any further steps stay among the ranks that take part.

#include "mpi/topo/split_type.hpp"

#include <algorithm>

#include "mpi/coll/collectives.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/core/session.hpp"
#include "mpi/topo/hardware.hpp"
#include "transport/processes.hpp"

namespace skua::topo {
namespace {

constexpr const char* resource_key = "mpi_hw_resource_type";
constexpr const char* process_set_key = "mpi_pset_name";

// A colour for the processes that `belongs` accepts: the first one's place among all of the parent's.
template <class Belongs>
int color_of(const Communicator& parent, Belongs belongs) {
  const auto first_name = [](const Group* group) { return transport::name_of(group->process(0)); };
  const Group* first = &parent.group();
  const Group* second = &parent.remote_group();
  if (parent.is_inter() && first_name(second) < first_name(first)) std::swap(first, second);
  int place = 0;
  for (const Group* group : {first, second}) {
    for (const ProcessId member : group->members()) {
      if (belongs(member)) return place;
      ++place;
    }
  }
  return undefined;
}

int node_color(const Communicator& parent) {
  return color_of(parent, [](ProcessId member) { return transport::is_on_this_node(member); });
}

// Process sets have meaning only in the session that the communicator comes from.
int process_set_color(const Communicator& parent, const std::string& name) try {
  Session* const session = parent.group().session() == 0 ? nullptr : Session::find(parent.group().session());
  if (session == nullptr) return undefined;
  const Ref<Group> set = session->process_set_group(name);
  return color_of(parent, [&](ProcessId member) { return set->contains(member); });
} catch (const Error&) {
  return undefined;
}

Ref<Communicator> split_guided(Communicator& parent, SplitType type, int key, const Info& hints) {
  int outer_color = undefined;
  int inner_color = 0;
  if (const std::optional resource = hints.get(resource_key)) {
    if (const std::optional kind = find_resource(*resource)) {
      const int instance = kind == whole_node ? 0 : current_location()[*kind];
      if (instance != undefined) outer_color = node_color(parent);
      inner_color = instance * resource_kinds + *kind;
    }
  } else if (const std::optional name = hints.get(process_set_key);
             name && type == SplitType::resource_guided) {
    outer_color = process_set_color(parent, *name);
  }
  const Ref<Communicator> outer = comm::split(parent, outer_color, key);
  return outer ? comm::split(*outer, inner_color, 0) : nullptr;
}

// Of the kinds that tell some ranks apart, the one that leaves out the fewest and then has the fewest parts.
std::optional<int> coarsest_dividing_kind(Communicator& node, const Location& own) {
  std::vector<Location> locations(node.size());
  coll::allgather(coll::Form::blocking, Buffer::of_bytes(&own, sizeof own),
                  coll::Blocks(Buffer::of_bytes(locations.data(), sizeof own)), node);
  std::optional<int> best;
  std::pair<std::ptrdiff_t, std::ptrdiff_t> best_cost;
  std::vector<int> instances(locations.size());
  for (int kind = 0; kind < resource_kinds; ++kind) {
    for (std::size_t rank = 0; rank < locations.size(); ++rank) instances[rank] = locations[rank][kind];
    std::sort(instances.begin(), instances.end());
    const std::ptrdiff_t left_out = std::count(instances.begin(), instances.end(), undefined);
    const std::ptrdiff_t parts = std::unique(instances.begin(), instances.end()) - instances.begin();
    if (parts == 1 || (best && std::pair(left_out, parts) >= best_cost)) continue;
    best = kind;
    best_cost = {left_out, parts};
  }
  return best;
}

Ref<Communicator> split_unguided(Communicator& parent, int key, Info* info) {
  Ref<Communicator> part = comm::split(parent, node_color(parent), key);
  std::optional<int> kind = whole_node;
  if (part && part->size() == parent.size() && part->remote_size() == parent.remote_size()) {
    const Location own = current_location();
    kind = coarsest_dividing_kind(*(part->is_inter() ? comm::merge(*part, false) : part), own);
    part = kind ? comm::split(*part, own[*kind], 0) : nullptr;
  }
  if (part && info != nullptr) info->set(resource_key, resource_name(*kind));
  return part;
}

}  // namespace

Ref<Communicator> split_type(Communicator& parent, SplitType type, int key, Info* info) {
  const Info& hints = info != nullptr ? *info : Info::none();
  Ref<Communicator> part;
  switch (type) {
    case SplitType::none: return comm::split(parent, undefined, key);
    case SplitType::shared: part = comm::split(parent, node_color(parent), key); break;
    case SplitType::hardware_unguided: part = split_unguided(parent, key, info); break;
    case SplitType::hardware_guided:
    case SplitType::resource_guided: part = split_guided(parent, type, key, hints); break;
  }
  if (part) part->set_info(hints);
  return part;
}

}  // namespace skua::topo
