#include <algorithm>

#include "mpi/coll/collectives.hpp"
#include "mpi/comm/creation.hpp"

namespace skua::comm {
namespace {

struct Choice {
  int color;
  int key;
};

std::vector<Choice> remote_choices(Communicator& comm, const Choice& own) {
  std::vector<Choice> choices(comm.remote_size());
  coll::allgather(coll::Form::blocking, Buffer::of_bytes(&own, sizeof own),
                  coll::Blocks(Buffer::of_bytes(choices.data(), sizeof own)), comm);
  return choices;
}

// The other group has just heard this group's choices, and its rank 0 tells them back.
std::vector<Choice> local_choices(Communicator& inter, const std::vector<Choice>& heard) {
  std::vector<Choice> choices(inter.size());
  std::vector<Buffer> blocks(inter.remote_size());
  blocks[0] = Buffer::of_bytes(choices.data(), choices.size() * sizeof(Choice));
  const std::size_t told = inter.rank() == 0 ? heard.size() * sizeof(Choice) : 0;
  coll::allgather(coll::Form::blocking, Buffer::of_bytes(heard.data(), told), coll::Blocks(std::move(blocks)),
                  inter);
  return choices;
}

Ref<Group> select(const Group& group, const std::vector<Choice>& choices, int color) {
  std::vector<std::pair<int, int>> keys_and_ranks;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (choices[rank].color == color) keys_and_ranks.emplace_back(choices[rank].key, rank);
  }
  std::sort(keys_and_ranks.begin(), keys_and_ranks.end());
  std::vector<ProcessId> members;
  members.reserve(keys_and_ranks.size());
  for (const auto& [key, rank] : keys_and_ranks) members.push_back(group.process(rank));
  return Group::of(std::move(members), group.session());
}

}  // namespace

Ref<Communicator> split(Communicator& parent, int color, int key) {
  std::vector<Choice> choices = remote_choices(parent, {color, key});
  Ref<Group> remote_group;
  if (parent.is_inter()) {
    remote_group = select(parent.remote_group(), choices, color);
    choices = local_choices(parent, choices);
  }
  const Communicator::Plan plan = parent.plan_child(select(parent.group(), choices, color), remote_group);
  if (color == undefined || (remote_group && remote_group->size() == 0)) return nullptr;
  return make_child(parent, plan);
}

}  // namespace skua::comm
