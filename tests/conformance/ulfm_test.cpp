// ULFM. The suite Ulfm needs no option. Each test of Death needs a job of four ranks with --with-ft ulfm.

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

int size_of(MPI_Comm comm) { return ask(MPI_Comm_size, comm); }
Ints failed_ranks(MPI_Comm comm) { return world_ranks(Group(ask(MPIX_Comm_get_failed, comm))); }
int wait_class(MPI_Request& request) { return error_class(MPI_Wait(&request, MPI_STATUS_IGNORE)); }

int tolerance_attribute() {
  int* value = nullptr;
  EXPECT_EQ(ask(MPI_Comm_get_attr, MPI_COMM_WORLD, MPIX_FT, &value), 1);
  return *value;
}

TEST(Ulfm, NothingHasFailed) {
  const Comm comm = world_with_errors_returned();
  EXPECT_EQ(tolerance_attribute(), getenv("SKUA_FAULT_TOLERANCE") != nullptr ? 1 : 0);
  EXPECT_EQ(ask(MPIX_Comm_is_revoked, comm), 0);
  EXPECT_EQ(failed_ranks(comm), Ints{});
  EXPECT_EQ(ask(MPIX_Comm_ack_failed, comm, 5), 0);
  EXPECT_EQ(MPIX_Comm_failure_ack(comm), MPI_SUCCESS);
  EXPECT_EQ(world_ranks(Group(ask(MPIX_Comm_failure_get_acked, comm))), Ints{});
  int count = 0;
  EXPECT_TRUE(is_refusal(MPIX_Comm_ack_failed(comm, -1, &count), MPI_ERR_ARG, "num_to_ack"));
}

TEST(Ulfm, AgreementsAreBitwiseAndInOrder) {
  const Comm comm = world_with_errors_returned();
  Ints flags(3);
  Requests requests(3);
  for (int turn = 0; turn < 3; ++turn) {
    flags[turn] = ~(1 << (world_rank() + turn));
    requests[turn] = ask(MPIX_Comm_iagree, comm, &flags[turn]);
  }
  expect_usable(comm);
  wait_for(requests);
  for (int turn = 0; turn < 3; ++turn) EXPECT_EQ(flags[turn], ~(((1 << world_size()) - 1) << turn));
}

TEST(Ulfm, EachSideOfAnIntercommunicatorHearsTheOther) {
  REQUIRE_RANKS(2);
  const Comm inter = uneven_intercommunicator();
  int flag = ~(1 << world_rank());
  MPIX_Comm_agree(inter, &flag);
  int expected = ~0;
  for (const int rank : peer_world_ranks(inter)) expected &= ~(1 << rank);
  EXPECT_EQ(flag, expected);
  MPIX_Comm_revoke(inter);
  const Comm shrunk(ask(MPIX_Comm_shrink, inter));
  EXPECT_EQ(peer_world_ranks(shrunk), peer_world_ranks(inter));
  EXPECT_EQ(reduce_int(1, MPI_SUM, shrunk), ask(MPI_Comm_remote_size, inter));
}

TEST(Ulfm, RevokingEndsWhatIsPendingAndAllThatFollows) {
  const Comm comm = world_with_errors_returned();
  Payload incoming(MiB);
  const Payload outgoing(4 * MiB);
  int number = 0;
  Requests requests{incoming.start_receive(previous_rank(), 1, comm),
                    incoming.start_receive(MPI_ANY_SOURCE, 2, comm),
                    outgoing.start_send(next_rank(), 3, comm)};
  if (world_rank() != 0) requests.push_back(ask(MPI_Ibarrier, comm));
  MPI_Request persistent = ask(MPI_Send_init, &number, 1, MPI_INT, next_rank(), 4, comm);
  send_int(7, next_rank(), 5, comm);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) MPIX_Comm_revoke(comm);
  for (MPI_Request& request : requests) EXPECT_EQ(wait_class(request), MPIX_ERR_REVOKED);

  EXPECT_EQ(ask(MPIX_Comm_is_revoked, comm), 1);
  EXPECT_TRUE(is_refusal(MPI_Barrier(comm), MPIX_ERR_REVOKED, "MPIX_Comm_revoke"));
  MPI_Comm copy = MPI_COMM_NULL;
  for (const int code : {MPI_Send(&number, 1, MPI_INT, next_rank(), 0, comm),
                         MPI_Send(&number, 1, MPI_INT, MPI_PROC_NULL, 0, comm),
                         MPI_Recv(&number, 1, MPI_INT, previous_rank(), 5, comm, MPI_STATUS_IGNORE),
                         MPI_Probe(MPI_ANY_SOURCE, 5, comm, MPI_STATUS_IGNORE), MPI_Comm_dup(comm, &copy)})
    EXPECT_EQ(error_class(code), MPIX_ERR_REVOKED);
  // Nonblocking calls report it only when they are completed.
  MPI_Start(&persistent);
  requests = {persistent, ask(MPI_Isend, &number, 1, MPI_INT, next_rank(), 0, comm), ask(MPI_Ibarrier, comm)};
  for (MPI_Request& request : requests) EXPECT_EQ(wait_class(request), MPIX_ERR_REVOKED);
  MPI_Request_free(&persistent);

  Comm shrunk;
  MPI_Request shrinking = ask(MPIX_Comm_ishrink, comm, shrunk.address());
  wait_for(shrinking);
  EXPECT_EQ(peer_world_ranks(shrunk), first_integers(world_size()));
  expect_usable(shrunk);
}

TEST(Ulfm, RevokingEndsCollectivesOfNoDataToo) {
  const Comm comm = world_with_errors_returned();
  MPI_Request persistent = ask(MPI_Bcast_init, nullptr, 0, MPI_INT, 0, comm, MPI_INFO_NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  MPIX_Comm_revoke(comm);
  EXPECT_EQ(error_class(MPI_Bcast(nullptr, 0, MPI_INT, 0, comm)), MPIX_ERR_REVOKED);
  MPI_Start(&persistent);
  for (MPI_Request request : {persistent, ask(MPI_Ibcast, nullptr, 0, MPI_INT, 0, comm)})
    EXPECT_EQ(wait_class(request), MPIX_ERR_REVOKED);
  MPI_Request_free(&persistent);
}

TEST(Ulfm, ARevocationMayOvertakeTheMakingOfItsCommunicator) {
  REQUIRE_RANKS(2);
  if (world_rank() != 0) MPI_Barrier(MPI_COMM_WORLD);
  const Comm comm = world_with_errors_returned();
  if (world_rank() == 0) MPIX_Comm_revoke(comm);
  if (world_rank() == 0) MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQ(error_class(MPI_Barrier(comm)), MPIX_ERR_REVOKED);
}

TEST(Finalize, WorksOnARevokedWorld) {
  MPI_Init(nullptr, nullptr);
  if (world_rank() == 0) MPIX_Comm_revoke(MPI_COMM_WORLD);
  EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

class Death : public testing::Test {
 protected:
  void SetUp() override {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  }
  void TearDown() override { EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS); }

  // Returns when this rank has heard of it. A barrier could fail on the slower ranks, unlike an agreement.
  static void kill_rank(int victim) {
    int flag = 1;
    MPIX_Comm_agree(world, &flag);
    if (world_rank() == victim) raise(SIGKILL);
    const auto has_heard = [&] {
      const Ints failed = failed_ranks(world);
      return std::ranges::count(failed, victim) != 0;
    };
    while (!has_heard()) usleep(1000);
  }

  static inline const MPI_Comm world = MPI_COMM_WORLD;
  int number_ = 0;
};

TEST_F(Death, EndsOnlyWhatNeedsTheDead) {
  const Comm others(ask(MPI_Comm_split, world, world_rank() == 1 ? 1 : 0, 0));
  if (world_rank() == 1) send_int(11, 0, 1);
  if (world_rank() == 0) MPI_Probe(1, 1, world, MPI_STATUS_IGNORE);
  MPI_Request early = ask(MPI_Irecv, &number_, 1, MPI_INT, 1, 2, world);
  kill_rank(1);
  EXPECT_EQ(wait_class(early), MPIX_ERR_PROC_FAILED);
  if (world_rank() == 0) {
    EXPECT_EQ(receive_int(1, 1), 11);
  }
  EXPECT_TRUE(is_refusal(MPI_Recv(&number_, 1, MPI_INT, 1, 1, world, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED,
                         "rank 1 has failed"));
  for (const int code : {MPI_Send(&number_, 1, MPI_INT, 1, 0, world),
                         MPI_Probe(1, 0, world, MPI_STATUS_IGNORE), MPI_Barrier(world)})
    EXPECT_EQ(error_class(code), MPIX_ERR_PROC_FAILED);
  if (world_rank() == 2) send_int(5, 3, 0);
  if (world_rank() == 3) {
    EXPECT_EQ(receive_int(2, 0), 5);
  }
  expect_usable(others);
  EXPECT_EQ(failed_ranks(others), Ints{});
}

TEST_F(Death, LeavesAWildcardReceivePendingUntilItIsAcknowledged) {
  kill_rank(3);
  if (world_rank() == 1) send_int(receive_int(0, 0), 0, 1);
  if (world_rank() != 0) return;
  EXPECT_EQ(error_class(MPI_Recv(&number_, 1, MPI_INT, MPI_ANY_SOURCE, 1, world, MPI_STATUS_IGNORE)),
            MPIX_ERR_PROC_FAILED);
  Requests requests{MPI_REQUEST_NULL, ask(MPI_Irecv, &number_, 1, MPI_INT, MPI_ANY_SOURCE, 1, world)};
  int index = 0;
  int count = 0;
  MPI_Status statuses[2];
  EXPECT_EQ(wait_class(requests[1]), MPIX_ERR_PROC_FAILED_PENDING);
  EXPECT_EQ(error_class(MPI_Test(&requests[1], &count, statuses)), MPIX_ERR_PROC_FAILED_PENDING);
  EXPECT_EQ(error_class(MPI_Waitany(2, requests.data(), &index, statuses)), MPIX_ERR_PROC_FAILED_PENDING);
  EXPECT_EQ(index, 1);
  EXPECT_EQ(error_class(MPI_Waitsome(2, requests.data(), &count, &index, statuses)), MPI_ERR_IN_STATUS);
  EXPECT_EQ(error_class(statuses[0].MPI_ERROR), MPIX_ERR_PROC_FAILED_PENDING);
  EXPECT_EQ(error_class(MPI_Waitall(2, requests.data(), statuses)), MPI_ERR_IN_STATUS);
  EXPECT_EQ(error_class(statuses[1].MPI_ERROR), MPIX_ERR_PROC_FAILED_PENDING);

  MPIX_Comm_failure_ack(world);
  EXPECT_FALSE(is_complete(requests[1]));
  send_int(42, 1, 0);
  EXPECT_EQ(wait_class(requests[1]), MPI_SUCCESS);
  EXPECT_EQ(number_, 42);
}

TEST_F(Death, FailsAgreementsUntilAllHaveAcknowledgedIt) {
  kill_rank(2);
  kill_rank(0);
  EXPECT_EQ(failed_ranks(world), (Ints{2, 0}));
  const auto agree = [] {
    int flag = ~(1 << world_rank());
    const int code = MPIX_Comm_agree(world, &flag);
    EXPECT_EQ(flag, ~0b1010);
    return error_class(code);
  };
  EXPECT_EQ(ask(MPIX_Comm_ack_failed, world, world_rank() == 1 ? 1 : 9), world_rank() == 1 ? 1 : 2);
  EXPECT_EQ(world_ranks(Group(ask(MPIX_Comm_failure_get_acked, world))),
            (world_rank() == 1 ? Ints{2} : Ints{2, 0}));
  EXPECT_EQ(agree(), MPIX_ERR_PROC_FAILED);
  EXPECT_EQ(ask(MPIX_Comm_ack_failed, world, 2), 2);
  EXPECT_EQ(agree(), MPI_SUCCESS);
  EXPECT_EQ(peer_world_ranks(Comm(ask(MPIX_Comm_shrink, world))), (Ints{1, 3}));
}

TEST_F(Death, OfALockHolderEndsTheWaitForItsLock) {
  int* memory = nullptr;
  MPI_Win window = ask(MPI_Win_allocate, sizeof(int), 1, MPI_INFO_NULL, world, &memory);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  if (world_rank() == 2) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  int flag = 1;
  MPIX_Comm_agree(world, &flag);
  if (world_rank() == 2) raise(SIGKILL);
  EXPECT_EQ(error_class(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window)), MPIX_ERR_PROC_FAILED);
  EXPECT_EQ(MPI_Win_free(&window), MPI_SUCCESS);
}

// The replacement runs this test too, and is then killed in its turn.
TEST_F(Death, IsMadeGoodByASpawn) {
  MPI_Comm link = ask(MPI_Comm_get_parent);
  const bool is_replacement = link != MPI_COMM_NULL;
  if (!is_replacement) {
    kill_rank(0);
    const Comm survivors(ask(MPIX_Comm_shrink, world));
    std::string program(PATH_MAX, '\0');
    ASSERT_GT(readlink("/proc/self/exe", program.data(), PATH_MAX - 1), 0);
    std::string words[] = {"--no-init", "--gtest_filter=Death.IsMadeGoodByASpawn"};
    char* arguments[] = {words[0].data(), words[1].data(), nullptr};
    ASSERT_EQ(MPI_Comm_spawn(program.c_str(), arguments, 1, MPI_INFO_NULL, 0, survivors, &link,
                             MPI_ERRCODES_IGNORE),
              MPI_SUCCESS);
  }
  const Comm whole(ask(MPI_Intercomm_merge, link, is_replacement ? 0 : 1));
  MPI_Comm_set_errhandler(whole, MPI_ERRORS_RETURN);
  EXPECT_EQ(reduce_int(1, MPI_SUM, whole), 4);
  int flag = is_replacement && HasFailure() ? 0 : tolerance_attribute();
  MPIX_Comm_agree(whole, &flag);
  EXPECT_EQ(flag, 1);
  if (is_replacement) raise(SIGKILL);
  EXPECT_EQ(error_class(MPI_Barrier(whole)), MPIX_ERR_PROC_FAILED);
  EXPECT_EQ(size_of(Comm(ask(MPIX_Comm_shrink, whole))), 3);
  MPI_Comm_free(&link);
}

TEST_F(Death, CanComeFromAbortingOneself) {
  if (world_rank() == 1) MPI_Abort(MPI_COMM_SELF, 3);
  EXPECT_EQ(error_class(MPI_Barrier(world)), MPIX_ERR_PROC_FAILED);
  EXPECT_EQ(failed_ranks(world), Ints{1});
}

}  // namespace
}  // namespace skua::test
