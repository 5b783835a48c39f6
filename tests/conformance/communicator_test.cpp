// Groups, and every way to make a communicator.

#include <algorithm>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

Group world_group() { return Group(ask(MPI_Comm_group, MPI_COMM_WORLD)); }

Group group_of(const Ints& ranks) {
  return Group(ask(MPI_Group_incl, world_group(), ranks.size(), ranks.data()));
}

// The world ranks that leave this remainder, from the highest down.
Ints falling_ranks(int remainder, int divisor) {
  Ints ranks;
  for (int rank = world_size() - 1; rank >= 0; --rank) {
    if (rank % divisor == remainder) ranks.push_back(rank);
  }
  return ranks;
}

void expect_members(MPI_Comm comm, const Ints& members) {
  const auto self = std::ranges::find(members, world_rank());
  ASSERT_EQ(comm == MPI_COMM_NULL, self == members.end());
  if (comm == MPI_COMM_NULL) return;
  EXPECT_EQ(world_ranks(Group(ask(MPI_Comm_group, comm))), members);
  EXPECT_EQ(ask(MPI_Comm_rank, comm), self - members.begin());
  EXPECT_EQ(ask(MPI_Comm_size, comm), members.size());
  expect_usable(comm);
}

void expect_sides(MPI_Comm comm, const Ints& local, const Ints& remote) {
  ASSERT_NE(comm, MPI_COMM_NULL);
  EXPECT_TRUE(ask(MPI_Comm_test_inter, comm));
  EXPECT_EQ(ask(MPI_Comm_remote_size, comm), remote.size());
  EXPECT_EQ(peer_world_ranks(comm), remote);
  expect_members(comm, local);
}

TEST(Groups, SetOperationsKeepTheOrderOfTheFirst) {
  REQUIRE_RANKS(5);
  const Group first = group_of({4, 0, 2, 1});
  const Group second = group_of({1, 3, 4});
  EXPECT_EQ(world_ranks(Group(ask(MPI_Group_union, first, second))), (Ints{4, 0, 2, 1, 3}));
  EXPECT_EQ(world_ranks(Group(ask(MPI_Group_intersection, first, second))), (Ints{4, 1}));
  EXPECT_EQ(world_ranks(Group(ask(MPI_Group_difference, first, second))), (Ints{0, 2}));
  EXPECT_EQ(ask(MPI_Group_compare, first, group_of({4, 0, 2, 1})), MPI_IDENT);
  EXPECT_EQ(ask(MPI_Group_compare, second, group_of({4, 3, 1})), MPI_SIMILAR);
  EXPECT_EQ(ask(MPI_Group_compare, second, group_of({1, 3, 2})), MPI_UNEQUAL);
}

TEST(Groups, RangesAndExclusion) {
  const int last = world_size() - 1;
  int ranges[][3] = {{last, 0, -2}};
  const Ints kept = falling_ranks(last % 2, 2);
  Ints others = falling_ranks(1 - last % 2, 2);
  std::ranges::reverse(others);
  EXPECT_EQ(world_ranks(Group(ask(MPI_Group_range_incl, world_group(), 1, ranges))), kept);
  EXPECT_EQ(world_ranks(Group(ask(MPI_Group_range_excl, world_group(), 1, ranges))), others);
  EXPECT_EQ(world_ranks(Group(ask(MPI_Group_excl, world_group(), kept.size(), kept.data()))), others);
}

TEST(Groups, EmptyAndAbsent) {
  EXPECT_EQ(group_of({}).get(), MPI_GROUP_EMPTY);
  EXPECT_EQ(
      ask(MPI_Group_compare, Group(ask(MPI_Group_difference, world_group(), world_group())), MPI_GROUP_EMPTY),
      MPI_IDENT);
  EXPECT_EQ(ask(MPI_Group_rank, MPI_GROUP_EMPTY), MPI_UNDEFINED);
  EXPECT_EQ(ask(MPI_Group_rank, world_group()), world_rank());
  Ints translated(2);
  const int ranks[] = {0, MPI_PROC_NULL};
  MPI_Group_translate_ranks(world_group(), 2, ranks, MPI_GROUP_EMPTY, translated.data());
  EXPECT_EQ(translated, (Ints{MPI_UNDEFINED, MPI_PROC_NULL}));
}

TEST(Communicator, Predefined) {
  expect_members(MPI_COMM_WORLD, first_integers(world_size()));
  expect_members(MPI_COMM_SELF, {world_rank()});
  EXPECT_FALSE(ask(MPI_Comm_test_inter, MPI_COMM_WORLD));
  EXPECT_EQ(ask(MPI_Comm_get_parent), MPI_COMM_NULL);
}

TEST(Communicator, DisconnectWaitsForPendingMessages) {
  MPI_Comm comm = ask(MPI_Comm_dup, MPI_COMM_WORLD);
  const Payload outgoing(random_bytes(MiB, 0));
  Payload incoming(MiB);
  MPI_Request send = outgoing.start_send(next_rank(), 0, comm);
  MPI_Request_free(&send);
  MPI_Request receive = incoming.start_receive(previous_rank(), 0, comm);
  wait_for(receive);
  MPI_Comm_disconnect(&comm);
  EXPECT_EQ(comm, MPI_COMM_NULL);
  EXPECT_TRUE(incoming.holds(random_bytes(MiB, 0)));
}

TEST(Communicator, Compare) {
  const bool alone = world_size() == 1;
  EXPECT_EQ(ask(MPI_Comm_compare, MPI_COMM_WORLD, MPI_COMM_WORLD), MPI_IDENT);
  EXPECT_EQ(ask(MPI_Comm_compare, MPI_COMM_WORLD, duplicate_world()), MPI_CONGRUENT);
  EXPECT_EQ(ask(MPI_Comm_compare, MPI_COMM_WORLD, reversed_world()), alone ? MPI_CONGRUENT : MPI_SIMILAR);
  EXPECT_EQ(ask(MPI_Comm_compare, MPI_COMM_WORLD, MPI_COMM_SELF), alone ? MPI_CONGRUENT : MPI_UNEQUAL);
}

TEST(Communicator, Split) {
  const int color = world_rank() % 3;
  const Comm part(
      ask(MPI_Comm_split, MPI_COMM_WORLD, color == 1 ? MPI_UNDEFINED : color * 1000, -world_rank()));
  expect_members(part, color == 1 ? Ints() : falling_ranks(color, 3));
  // Equal keys keep the order of the parent.
  expect_members(Comm(ask(MPI_Comm_split, reversed_world(), 0, 5)), falling_ranks(0, 1));
}

TEST(Communicator, SplitBySharedMemory) {
  const int kind = world_rank() % 2 == 0 ? int{MPI_COMM_TYPE_SHARED} : int{MPI_UNDEFINED};
  const Ints near = ranks_on_this_node();
  Ints evens = falling_ranks(0, 2);
  std::erase_if(evens, [&](int rank) { return std::count(near.begin(), near.end(), rank) == 0; });
  expect_members(Comm(ask(MPI_Comm_split_type, MPI_COMM_WORLD, kind, -world_rank(), MPI_INFO_NULL)), evens);
}

TEST(Communicator, Create) {
  const Ints evens = falling_ranks(0, 2);
  expect_members(Comm(ask(MPI_Comm_create, MPI_COMM_WORLD, group_of(evens))), evens);
  const Ints own = falling_ranks(world_rank() % 3, 3);
  expect_members(Comm(ask(MPI_Comm_create, MPI_COMM_WORLD, group_of(own))), own);
}

TEST(Communicator, CreateGroupInvolvesOnlyItsMembers) {
  if (world_rank() % 2 == 1) return;
  const Ints evens = falling_ranks(0, 2);
  expect_members(Comm(ask(MPI_Comm_create_group, MPI_COMM_WORLD, group_of(evens), 3)), evens);
  expect_members(
      Comm(ask(MPI_Comm_create_from_group, group_of(evens), "evens", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL)),
      evens);
}

TEST(Communicator, RanksWithDifferentHistoriesAgree) {
  std::vector<Comm> private_comms(3 * world_rank());
  for (Comm& comm : private_comms) comm = Comm(ask(MPI_Comm_dup, MPI_COMM_SELF));
  for (int round = 0; round < 40; ++round) {
    if (round % 7 == world_rank() && !private_comms.empty()) private_comms.pop_back();
    expect_usable(round % 2 == 0 ? duplicate_world() : reversed_world());
  }
}

TEST(Communicator, NonblockingDuplicatesOverlap) {
  const Comm other_parent = reversed_world();
  Comm copies[4];
  Requests requests;
  // Ranks need not agree on the order between two parents.
  for (const int turn : {0, 1}) {
    if (turn == world_rank() % 2) {
      requests.push_back(ask(MPI_Comm_idup, MPI_COMM_WORLD, copies[0].address()));
      requests.push_back(ask(MPI_Comm_idup, MPI_COMM_WORLD, copies[1].address()));
    } else {
      requests.push_back(ask(MPI_Comm_idup, other_parent, copies[2].address()));
      requests.push_back(ask(MPI_Comm_idup, other_parent, copies[3].address()));
    }
  }
  expect_usable(duplicate_world());
  wait_for(requests);
  for (const int i : {0, 1, 2, 3})
    expect_members(copies[i], i < 2 ? first_integers(world_size()) : falling_ranks(0, 1));
}

TEST(Communicator, AMessageMayArriveBeforeItsDuplicateIsComplete) {
  REQUIRE_RANKS(2);
  Comm copy;
  MPI_Request duplication = ask(MPI_Comm_idup, MPI_COMM_WORLD, copy.address());
  if (world_rank() == 1) receive_int(0, 0);
  wait_for(duplication);
  if (world_rank() == 0) {
    const int value = 8;
    MPI_Request send = ask(MPI_Isend, &value, 1, MPI_INT, 1, 0, copy);
    send_int(0, 1, 0);
    wait_for(send);
  } else if (world_rank() == 1) {
    EXPECT_EQ(receive_int(0, 0, copy), 8);
  }
}

TEST(Communicator, Hints) {
  const char* key = "mpi_assert_no_any_tag";
  const Info hint = make_info(key, "true");
  const auto is_set = [&](MPI_Comm comm) {
    return info_value(Info(ask(MPI_Comm_get_info, comm)), key) == "true";
  };
  const Comm hinted(ask(MPI_Comm_dup_with_info, MPI_COMM_WORLD, hint));
  EXPECT_TRUE(is_set(hinted));
  const Comm plain(ask(MPI_Comm_dup, hinted));
  EXPECT_FALSE(is_set(plain));
  MPI_Comm_set_info(plain, hint);
  EXPECT_TRUE(is_set(plain));
  Comm later;
  MPI_Request request = ask(MPI_Comm_idup_with_info, MPI_COMM_WORLD, hint, later.address());
  wait_for(request);
  EXPECT_TRUE(is_set(later));
  expect_usable(later);
}

TEST(Communicator, Names) {
  const auto name_of = [](MPI_Comm comm) {
    char name[MPI_MAX_OBJECT_NAME];
    const int length = ask(MPI_Comm_get_name, comm, name);
    return std::string(name, length);
  };
  EXPECT_EQ(name_of(MPI_COMM_WORLD), "MPI_COMM_WORLD");
  EXPECT_EQ(name_of(MPI_COMM_SELF), "MPI_COMM_SELF");
  const Comm comm = duplicate_world();
  EXPECT_EQ(name_of(comm), "");
  MPI_Comm_set_name(comm, "solver");
  EXPECT_EQ(name_of(comm), "solver");
  MPI_Comm_set_name(comm, std::string(1000, 'x').c_str());
  EXPECT_EQ(name_of(comm), std::string(MPI_MAX_OBJECT_NAME - 1, 'x'));
}

// Joins the even and the odd ranks, each in falling order.
class Intercommunicator : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_RANKS(2);
    // The last rank of each side leads it.
    inter = Comm(ask(MPI_Intercomm_create, Comm(ask(MPI_Comm_split, MPI_COMM_WORLD, side, -world_rank())),
                     local.size() - 1, MPI_COMM_WORLD, remote.back(), 1));
  }

  const int side = world_rank() % 2;
  const Ints local = falling_ranks(side, 2);
  const Ints remote = falling_ranks(1 - side, 2);
  Comm inter;
};

TEST_F(Intercommunicator, CreateAndDuplicate) {
  expect_sides(inter, local, remote);
  const Comm copy(ask(MPI_Comm_dup, inter));
  expect_sides(copy, local, remote);
  EXPECT_EQ(ask(MPI_Comm_compare, inter, copy), MPI_CONGRUENT);
  Comm later;
  MPI_Request request = ask(MPI_Comm_idup, inter, later.address());
  wait_for(request);
  expect_sides(later, local, remote);
}

TEST_F(Intercommunicator, FromGroups) {
  expect_sides(Comm(ask(MPI_Intercomm_create_from_groups, group_of(local), 0, group_of(remote), 0, "halves",
                        MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL)),
               local, remote);
}

TEST_F(Intercommunicator, Merge) {
  for (const int high_side : {0, 1}) {
    Ints members = falling_ranks(1 - high_side, 2);
    for (const int rank : falling_ranks(high_side, 2)) members.push_back(rank);
    expect_members(Comm(ask(MPI_Intercomm_merge, inter, side == high_side)), members);
  }
  const Comm either_order(ask(MPI_Intercomm_merge, inter, 0));
  EXPECT_EQ(ask(MPI_Comm_size, either_order), world_size());
  expect_usable(either_order);
}

TEST_F(Intercommunicator, SplitPairsRanksOfOneColor) {
  const Comm pair(ask(MPI_Comm_split, inter, world_rank() / 2, 0));
  const int partner = world_rank() ^ 1;
  partner < world_size() ? expect_sides(pair, {world_rank()}, {partner}) : expect_members(pair, {});
}

TEST_F(Intercommunicator, CreateKeepsASubgroupOfEachSide) {
  const Comm leaders(ask(MPI_Comm_create, inter, group_of({local.front()})));
  world_rank() == local.front() ? expect_sides(leaders, {local.front()}, {remote.front()})
                                : expect_members(leaders, {});
}

TEST(Sessions, LiveBesideTheWorld) {
  const Session first(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
  const Comm kept = world_of_session(first);
  {
    const Session second(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
    expect_members(world_of_session(second), first_integers(world_size()));
  }
  expect_members(kept, first_integers(world_size()));
}

TEST(Sessions, DescribeTheirProcessSets) {
  const Session session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
  std::vector<std::string> names;
  for (const int n : first_integers(ask(MPI_Session_get_num_psets, session, MPI_INFO_NULL))) {
    int length = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, nullptr);
    std::string& name = names.emplace_back(length - 1, '?');
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name.data());
  }
  for (const auto& [name, size] : {std::pair("mpi://WORLD", world_size()), std::pair("mpi://SELF", 1)}) {
    EXPECT_EQ(std::ranges::count(names, name), 1);
    EXPECT_EQ(info_value(Info(ask(MPI_Session_get_pset_info, session, name)), "mpi_size"), text(size));
    EXPECT_EQ(ask(MPI_Group_size, Group(ask(MPI_Group_from_session_pset, session, name))), size);
  }
  EXPECT_TRUE(
      info_value(Info(ask(MPI_Session_get_info, session)), "thread_level").starts_with("MPI_THREAD_"));
}

}  // namespace
}  // namespace skua::test
