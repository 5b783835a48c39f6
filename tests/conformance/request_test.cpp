// Completing requests, generalized requests, statuses and the buffers of buffered sends.

#include <algorithm>
#include <functional>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

constexpr int slots = 4;

testing::AssertionResult is_empty(const MPI_Status& status) {
  return describes(status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
}

// Receives with tags 0, 2 and 3 in the slots of those numbers; slot 1 is null.
class Completion : public testing::Test {
 protected:
  Completion() {
    for (const int tag : {0, 2, 3}) {
      requests[tag] = ask(MPI_Irecv, &values[tag], 1, MPI_INT, previous_rank(), tag, MPI_COMM_WORLD);
    }
  }

  // Lets these receives complete, once all ranks have seen them incomplete.
  static void release(const Ints& tags) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (const int tag : tags) send_int(100 + tag, next_rank(), tag);
  }

  void expect_received(int tag, const MPI_Status& status) {
    EXPECT_TRUE(describes(status, previous_rank(), tag, sizeof(int)));
    EXPECT_EQ(values.at(tag), 100 + tag);
  }

  void expect_all_received() {
    for (const int tag : {0, 2, 3}) expect_received(tag, statuses[tag]);
    EXPECT_TRUE(is_empty(statuses[1]));
  }

  // Polls a call of the `some` family until it has reported the given slots.
  void expect_some(const Ints& tags, const std::function<int(int*, int*)>& some) {
    release(tags);
    Ints reported;
    while (reported.size() < tags.size()) {
      int count = 0;
      some(&count, indices);
      ASSERT_GE(count, 0);
      for (int i = 0; i < count; ++i) expect_received(indices[i], statuses[i]);
      reported.insert(reported.end(), indices, indices + count);
    }
    std::ranges::sort(reported);
    EXPECT_EQ(reported, tags);
  }

  void check_some(decltype(MPI_Waitsome)* some) {
    const auto call = [&](int* count, int* which) {
      return some(slots, requests.data(), count, which, statuses);
    };
    expect_some({2}, call);
    expect_some({0, 3}, call);
    call(&index, indices);
    EXPECT_EQ(index, MPI_UNDEFINED);
  }

  void TearDown() override { EXPECT_EQ(requests, Requests(slots, MPI_REQUEST_NULL)); }

  Ints values = Ints(slots, -1);
  Requests requests = Requests(slots, MPI_REQUEST_NULL);
  MPI_Status statuses[slots] = {};
  int indices[slots] = {};
  int index = -1;
  int flag = -1;
};

TEST_F(Completion, Test) {
  for (const int tag : {3, 0, 2}) {
    MPI_Test(&requests[tag], &flag, statuses);
    EXPECT_FALSE(flag);
    release({tag});
    while (flag == 0) MPI_Test(&requests[tag], &flag, statuses);
    expect_received(tag, statuses[0]);
  }
  MPI_Test(&requests[1], &flag, statuses);
  EXPECT_TRUE(flag);
  EXPECT_TRUE(is_empty(statuses[0]));
  EXPECT_TRUE(is_empty(wait_for(requests[1])));
}

TEST_F(Completion, Waitall) {
  release({3, 2, 0});
  MPI_Waitall(slots, requests.data(), statuses);
  expect_all_received();
  EXPECT_EQ(MPI_Waitall(0, nullptr, MPI_STATUSES_IGNORE), MPI_SUCCESS);
}

TEST_F(Completion, TestallChangesNothingUntilAllAreComplete) {
  const Requests before = requests;
  release({0, 2});
  while (!is_complete(requests[2])) continue;
  MPI_Testall(slots, requests.data(), &flag, statuses);
  EXPECT_FALSE(flag);
  EXPECT_EQ(requests, before);
  release({3});
  while (flag == 0) MPI_Testall(slots, requests.data(), &flag, statuses);
  expect_all_received();
}

TEST_F(Completion, Waitany) {
  for (const int tag : {2, 3, 0}) {
    release({tag});
    expect_received(tag, ask(MPI_Waitany, slots, requests.data(), &index));
    EXPECT_EQ(index, tag);
  }
  EXPECT_TRUE(is_empty(ask(MPI_Waitany, slots, requests.data(), &index)));
  EXPECT_EQ(index, MPI_UNDEFINED);
}

TEST_F(Completion, Testany) {
  for (const int tag : {2, 3, 0}) {
    MPI_Testany(slots, requests.data(), &index, &flag, statuses);
    EXPECT_EQ(std::pair(flag, index), std::pair(0, int(MPI_UNDEFINED)));
    release({tag});
    while (flag == 0) MPI_Testany(slots, requests.data(), &index, &flag, statuses);
    EXPECT_EQ(index, tag);
    expect_received(tag, statuses[0]);
  }
  MPI_Testany(slots, requests.data(), &index, &flag, statuses);
  EXPECT_EQ(std::pair(flag, index), std::pair(1, int(MPI_UNDEFINED)));
}

TEST_F(Completion, Waitsome) { check_some(MPI_Waitsome); }
TEST_F(Completion, Testsome) { check_some(MPI_Testsome); }

TEST_F(Completion, GetStatusLeavesTheRequests) {
  MPI_Request_get_status_any(slots, requests.data(), &index, &flag, statuses);
  EXPECT_FALSE(flag);
  expect_some({2}, [&](int* count, int* which) {
    return MPI_Request_get_status_some(slots, requests.data(), count, which, statuses);
  });
  expect_received(2, ask(MPI_Request_get_status_any, slots, requests.data(), &index, &flag));
  EXPECT_EQ(index, 2);
  expect_received(2, ask(MPI_Request_get_status, requests[2], &flag));
  MPI_Request_get_status_all(slots, requests.data(), &flag, statuses);
  EXPECT_FALSE(flag);
  release({0, 3});
  while (flag == 0) MPI_Request_get_status_all(slots, requests.data(), &flag, statuses);
  expect_all_received();
  EXPECT_EQ(std::ranges::count(requests, MPI_REQUEST_NULL), 1);
  wait_for(requests);
}

TEST(Persistent, AnInactiveRequestActsAsNullButStays) {
  int value = 0;
  MPI_Request request = ask(MPI_Recv_init, &value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  EXPECT_TRUE(is_empty(wait_for(request)));
  int index = 0;
  ask(MPI_Waitany, 1, &request, &index);
  EXPECT_EQ(index, MPI_UNDEFINED);
  EXPECT_TRUE(is_complete(request));
  ASSERT_NE(request, MPI_REQUEST_NULL);
  MPI_Request_free(&request);
}

// A generalized request that notes the calls it gets.
struct Generalized {
  std::string calls;
  bool cancelled = false;
  MPI_Request request = ask(MPI_Grequest_start, &query, &free, &cancel, this);

  static int query(void* state, MPI_Status* status) {
    auto& self = *static_cast<Generalized*>(state);
    self.calls += "query ";
    MPI_Status_set_source(status, 3);
    MPI_Status_set_tag(status, 4);
    MPI_Status_set_cancelled(status, self.cancelled);
    return MPI_Status_set_elements(status, MPI_BYTE, 12);
  }

  static int free(void* state) {
    static_cast<Generalized*>(state)->calls += "free";
    return MPI_SUCCESS;
  }

  static int cancel(void* state, int complete) {
    auto& self = *static_cast<Generalized*>(state);
    self.calls += "cancel ";
    self.cancelled = complete == 0;
    return MPI_SUCCESS;
  }
};

TEST(GeneralizedRequest, CompletesWhenTold) {
  Generalized task;
  EXPECT_FALSE(is_complete(task.request));
  MPI_Grequest_complete(task.request);
  EXPECT_EQ(task.calls, "");
  EXPECT_TRUE(describes(wait_for(task.request), 3, 4, 12));
  EXPECT_EQ(task.calls, "query free");
  EXPECT_EQ(task.request, MPI_REQUEST_NULL);
}

TEST(GeneralizedRequest, Cancel) {
  Generalized task;
  MPI_Cancel(&task.request);
  MPI_Grequest_complete(task.request);
  const MPI_Status status = wait_for(task.request);
  EXPECT_TRUE(ask(MPI_Test_cancelled, &status));
  EXPECT_EQ(task.calls, "cancel query free");
}

TEST(GeneralizedRequest, FreedOnlyOnceComplete) {
  Generalized task;
  const MPI_Request copy = task.request;
  MPI_Request_free(&task.request);
  EXPECT_EQ(task.calls, "");
  MPI_Grequest_complete(copy);
  EXPECT_EQ(task.calls, "free");
}

TEST(Status, Accessors) {
  MPI_Status status{};
  MPI_Status_set_source(&status, 11);
  MPI_Status_set_tag(&status, 12);
  MPI_Status_set_error(&status, MPI_ERR_TAG);
  EXPECT_EQ((Ints{status.MPI_SOURCE, status.MPI_TAG, status.MPI_ERROR}), (Ints{11, 12, MPI_ERR_TAG}));
  EXPECT_EQ(ask(MPI_Status_get_source, &status), 11);
  EXPECT_EQ(ask(MPI_Status_get_tag, &status), 12);
  EXPECT_EQ(ask(MPI_Status_get_error, &status), MPI_ERR_TAG);
}

TEST(Status, CountsBeyondIntAndTheCancelledFlagAreIndependent) {
  constexpr MPI_Count huge = 5'000'000'001;
  for (const auto set_elements : {MPI_Status_set_elements_c, MPI_Status_set_elements_x}) {
    MPI_Status status{};
    MPI_Status_set_cancelled(&status, 1);
    set_elements(&status, MPI_INT, huge);
    EXPECT_TRUE(ask(MPI_Test_cancelled, &status));
    MPI_Status_set_cancelled(&status, 0);
    EXPECT_FALSE(ask(MPI_Test_cancelled, &status));
    EXPECT_EQ(ask(MPI_Get_count_c, &status, MPI_INT), huge);
    EXPECT_EQ(ask(MPI_Get_elements_c, &status, MPI_INT), huge);
    EXPECT_EQ(ask(MPI_Get_elements_x, &status, MPI_INT), huge);
    EXPECT_EQ(ask(MPI_Get_count, &status, MPI_INT), MPI_UNDEFINED);
    EXPECT_EQ(ask(MPI_Get_elements, &status, MPI_INT), MPI_UNDEFINED);
  }
}

// The calls that manage the buffer of a process, a communicator or a session.
struct BufferCalls {
  std::function<int(void*, int)> attach;
  std::function<int(void*, int*)> detach;
  std::function<int(void*, MPI_Count)> attach_large;
  std::function<int(void*, MPI_Count*)> detach_large;
  std::function<int()> flush;
  std::function<int(MPI_Request*)> start_flush;
};

void check_buffer(const BufferCalls& calls, MPI_Comm comm) {
  constexpr int size = 200 * KiB;
  const auto send = [&](int seed) {
    MPI_Bsend(random_bytes(size, seed).data(), size, MPI_BYTE, next_rank(), 0, comm);
  };
  const auto receive = [&](int seed) {
    Bytes received(size);
    MPI_Recv(received.data(), size, MPI_BYTE, previous_rank(), 0, comm, MPI_STATUS_IGNORE);
    EXPECT_TRUE(same(received, random_bytes(size, seed)));
  };

  // There is room for exactly two messages, and a flush frees it.
  Bytes space(2 * (ask(MPI_Pack_size, size, MPI_BYTE, comm) + MPI_BSEND_OVERHEAD));
  calls.attach(space.data(), space.size());
  for (const bool blocking : {true, false, true}) {
    send(1);
    send(2);
    MPI_Request flush = MPI_REQUEST_NULL;
    if (!blocking) calls.start_flush(&flush);
    receive(1);
    receive(2);
    blocking ? calls.flush() : MPI_Wait(&flush, MPI_STATUS_IGNORE);
  }
  void* address = nullptr;
  int detached_size = 0;
  calls.detach(static_cast<void*>(&address), &detached_size);
  EXPECT_EQ(address, space.data());
  EXPECT_EQ(detached_size, space.size());

  calls.attach_large(MPI_BUFFER_AUTOMATIC, 0);
  for (const int seed : first_integers(5)) send(seed);
  for (const int seed : first_integers(5)) receive(seed);
  MPI_Count large_size = 0;
  calls.detach_large(static_cast<void*>(&address), &large_size);
  EXPECT_EQ(address, MPI_BUFFER_AUTOMATIC);
}

BufferCalls calls_on(auto handle, auto... functions) { return {std::bind_front(functions, handle)...}; }

TEST(SendBuffer, OfTheProcess) {
  check_buffer({MPI_Buffer_attach, MPI_Buffer_detach, MPI_Buffer_attach_c, MPI_Buffer_detach_c,
                MPI_Buffer_flush, MPI_Buffer_iflush},
               MPI_COMM_WORLD);
}

TEST(SendBuffer, OfACommunicator) {
  const Comm comm = duplicate_world();
  check_buffer(calls_on(comm.get(), MPI_Comm_attach_buffer, MPI_Comm_detach_buffer, MPI_Comm_attach_buffer_c,
                        MPI_Comm_detach_buffer_c, MPI_Comm_flush_buffer, MPI_Comm_iflush_buffer),
               comm);
}

TEST(SendBuffer, OfASession) {
  const Session session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL));
  check_buffer(calls_on(session.get(), MPI_Session_attach_buffer, MPI_Session_detach_buffer,
                        MPI_Session_attach_buffer_c, MPI_Session_detach_buffer_c, MPI_Session_flush_buffer,
                        MPI_Session_iflush_buffer),
               world_of_session(session));
}

}  // namespace
}  // namespace skua::test
