// Bad arguments, error handlers and error codes.

#include <set>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

// Errors that belong to no communicator go to the handler of MPI_COMM_SELF.
class Errors : public testing::Test {
 protected:
  Errors() { set_handlers(MPI_ERRORS_RETURN); }
  ~Errors() override { set_handlers(MPI_ERRORS_ARE_FATAL); }

  static void set_handlers(MPI_Errhandler handler) {
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  }

  // Checks a call at once, since a library may keep only its latest messages.
  static void expect(int code, int expected_class, const std::vector<std::string>& mentions) {
    const std::string message = error_string(code);
    EXPECT_EQ(error_class(code), expected_class) << mentions.front() << ": " << message;
    for (const std::string& mention : mentions) {
      EXPECT_NE(message.find(mention), std::string::npos)
          << '"' << mention << "\" is missing from: " << message;
    }
  }

  void TearDown() override { expect_usable(comm); }

  const Comm comm = world_with_errors_returned();
  const std::string last_rank = text(world_size() - 1);
  int data[8] = {};
  int other[8] = {};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

TEST_F(Errors, MessageNamesTheCallTheRankTheValueAndItsRange) {
  expect(MPI_Send(data, 1, MPI_INT, 77, 0, comm), MPI_ERR_RANK,
         {"MPI_Send", text("rank ", world_rank()), "77", last_rank});
}

TEST_F(Errors, PointToPoint) {
  const Type uncommitted(ask(MPI_Type_contiguous, 2, MPI_INT));
  MPI_Status status;
  expect(MPI_Send(data, -5, MPI_INT, 0, 0, comm), MPI_ERR_COUNT, {"MPI_Send", "-5"});
  expect(MPI_Send_c(data, -6'000'000'000, MPI_INT, 0, 0, comm), MPI_ERR_COUNT, {"MPI_Send_c", "-6000000000"});
  expect(MPI_Send(data, 1, MPI_INT, 0, -44, comm), MPI_ERR_TAG, {"MPI_Send", "-44"});
  expect(MPI_Send(data, 1, MPI_INT, 0, MPI_ANY_TAG, comm), MPI_ERR_TAG, {"MPI_Send"});
  expect(MPI_Send(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm), MPI_ERR_RANK, {"MPI_Send"});
  expect(MPI_Send(nullptr, 1, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER, {"MPI_Send"});
  expect(MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, comm), MPI_ERR_TYPE, {"MPI_Send", "MPI_DATATYPE_NULL"});
#ifndef OPEN_MPI
  expect(MPI_Send(data, 1, uncommitted, 0, 0, comm), MPI_ERR_TYPE, {"MPI_Send", "commit"});
#endif
  expect(MPI_Send(data, 1, MPI_INT, 0, 0, MPI_COMM_NULL), MPI_ERR_COMM, {"MPI_Send", "MPI_COMM_NULL"});
  expect(MPI_Recv(data, 1, MPI_INT, world_size(), 0, comm, &status), MPI_ERR_RANK,
         {"MPI_Recv", text(world_size()), last_rank});
  expect(MPI_Irecv(data, 1, MPI_INT, 0, -44, comm, &request), MPI_ERR_TAG, {"MPI_Irecv", "-44"});
  expect(MPI_Isend(data, 1, MPI_INT, 0, 0, comm, nullptr), MPI_ERR_ARG, {"MPI_Isend", "request"});
  expect(MPI_Probe(-77, 0, comm, &status), MPI_ERR_RANK, {"MPI_Probe", "-77"});
  expect(MPI_Bsend(data, 8, MPI_INT, 0, 0, comm), MPI_ERR_BUFFER, {"MPI_Bsend"});
  expect(MPI_Sendrecv(data, 1, MPI_INT, 77, 0, other, 1, MPI_INT, 0, 0, comm, &status), MPI_ERR_RANK,
         {"MPI_Sendrecv", "77"});
}

TEST_F(Errors, AMessageThatEndsInsideAnElementOfAScatteredType) {
  const Type scattered = committed(ask(MPI_Type_vector, 2, 1, 2, MPI_INT));
  const auto exchange = [&](int bytes) {
    return MPI_Sendrecv(data, bytes, MPI_CHAR, next_rank(), 0, other, 1, scattered, previous_rank(), 0, comm,
                        MPI_STATUS_IGNORE);
  };
  expect(exchange(7), MPI_ERR_TYPE, {"MPI_Sendrecv", "7 bytes"});
  EXPECT_EQ(exchange(4), MPI_SUCCESS);
}

TEST_F(Errors, Requests) {
  expect(MPI_Start(&request), MPI_ERR_REQUEST, {"MPI_Start", "MPI_REQUEST_NULL"});
  expect(MPI_Request_free(&request), MPI_ERR_REQUEST, {"MPI_Request_free"});
  expect(MPI_Cancel(&request), MPI_ERR_REQUEST, {"MPI_Cancel"});
  expect(MPI_Waitall(-3, &request, MPI_STATUSES_IGNORE), MPI_ERR_COUNT, {"MPI_Waitall", "-3"});
  request = ask(MPI_Recv_init, data, 1, MPI_INT, 0, 0, comm);
  MPI_Start(&request);
  expect(MPI_Start(&request), MPI_ERR_REQUEST, {"MPI_Start", "active"});
  MPI_Cancel(&request);
  wait_for(request);
  MPI_Request_free(&request);
}

TEST_F(Errors, Collectives) {
  const Ints negative(world_size(), -9);
  const Ints zeros(world_size());
  expect(MPI_Bcast(data, 1, MPI_INT, 77, comm), MPI_ERR_ROOT, {"MPI_Bcast", "77", last_rank});
  expect(MPI_Ibcast(data, 1, MPI_INT, MPI_ROOT, comm, &request), MPI_ERR_ROOT, {"MPI_Ibcast"});
  expect(MPI_Allreduce(data, other, -2, MPI_INT, MPI_SUM, comm), MPI_ERR_COUNT, {"MPI_Allreduce", "-2"});
  expect(MPI_Allreduce(data, other, 1, MPI_INT, MPI_OP_NULL, comm), MPI_ERR_OP,
         {"MPI_Allreduce", "MPI_OP_NULL"});
  expect(MPI_Allreduce(data, other, 1, MPI_DOUBLE, MPI_BAND, comm), MPI_ERR_OP, {"MPI_BAND", "MPI_DOUBLE"});
  expect(MPI_Allreduce(data, other, 1, MPI_INT, MPI_MAXLOC, comm), MPI_ERR_OP, {"MPI_MAXLOC", "MPI_INT"});
  expect(MPI_Allreduce(data, other, 1, MPI_INT, MPI_REPLACE, comm), MPI_ERR_OP, {"MPI_REPLACE"});
  expect(MPI_Allreduce(data, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER, {"MPI_IN_PLACE"});
  expect(MPI_Allgatherv(data, 0, MPI_INT, other, negative.data(), zeros.data(), MPI_INT, comm), MPI_ERR_COUNT,
         {"MPI_Allgatherv", "-9"});
  expect(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM, {"MPI_Barrier"});
#ifndef OPEN_MPI
  expect(MPI_Scan(data, data, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER, {"MPI_Scan", "same memory"});
  expect(MPI_Exscan(data, data, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER, {"MPI_Exscan", "same memory"});
#endif
}

TEST_F(Errors, Datatypes) {
  const int size = 4;
  const int start = 3;
  const int kept = 2;
  int position = 0;
  expect(MPI_Type_contiguous(-3, MPI_INT, &type), MPI_ERR_COUNT, {"MPI_Type_contiguous", "-3"});
  expect(MPI_Type_vector(1, 1, 1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE, {"MPI_Type_vector"});
  expect(MPI_Type_create_subarray(1, &size, &kept, &start, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG,
         {"MPI_Type_create_subarray", "3"});
  expect(MPI_Pack(data, 8, MPI_INT, other, 31, &position, comm), MPI_ERR_TRUNCATE, {"MPI_Pack", "31", "32"});
  expect(MPI_Unpack(data, 31, &position, other, 8, MPI_INT, comm), MPI_ERR_TRUNCATE,
         {"MPI_Unpack", "31", "32"});
  type = MPI_INT;
  expect(MPI_Type_free(&type), MPI_ERR_TYPE, {"MPI_Type_free"});
  MPI_Op op = MPI_SUM;
  expect(MPI_Op_free(&op), MPI_ERR_OP, {"MPI_Op_free"});
}

TEST_F(Errors, GroupsAndCommunicators) {
  const Group world(ask(MPI_Comm_group, comm));
  const int absent = 77;
  const int repeated[] = {0, 0};
  int no_stride[][3] = {{0, 0, 0}};
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm result = MPI_COMM_WORLD;
  expect(MPI_Group_incl(world, 1, &absent, &group), MPI_ERR_RANK, {"MPI_Group_incl", "77", last_rank});
  EXPECT_NE(MPI_Group_incl(world, 2, repeated, &group), MPI_SUCCESS);
  expect(MPI_Group_range_incl(world, 1, no_stride, &group), MPI_ERR_ARG, {"MPI_Group_range_incl", "stride"});
  expect(MPI_Group_size(MPI_GROUP_NULL, data), MPI_ERR_GROUP, {"MPI_Group_size"});
  expect(MPI_Comm_free(&result), MPI_ERR_COMM, {"MPI_Comm_free"});
  expect(MPI_Comm_split(comm, -77, 0, &result), MPI_ERR_ARG, {"MPI_Comm_split", "-77"});
  expect(MPI_Comm_remote_size(comm, data), MPI_ERR_COMM, {"MPI_Comm_remote_size"});
  expect(MPI_Intercomm_merge(comm, 0, &result), MPI_ERR_COMM, {"MPI_Intercomm_merge"});
  expect(MPI_Comm_rank(comm, nullptr), MPI_ERR_ARG, {"MPI_Comm_rank"});
}

TEST_F(Errors, AFreedHandleIsRefused) {
  const MPI_Comm freed_comm = duplicate_world();
  expect(MPI_Comm_size(freed_comm, data), MPI_ERR_COMM, {"MPI_Comm_size"});
  const MPI_Datatype freed_type = Type(ask(MPI_Type_contiguous, 2, MPI_INT));
  expect(MPI_Type_size(freed_type, data), MPI_ERR_TYPE, {"MPI_Type_size"});
}

TEST_F(Errors, InfoAndAttributes) {
  const Info info = make_info("key", "value");
  char key[MPI_MAX_INFO_KEY + 1];
  expect(MPI_Info_set(info, std::string(5000, 'k').c_str(), "v"), MPI_ERR_INFO_KEY, {"MPI_Info_set"});
  expect(MPI_Info_set(info, "k", std::string(5000, 'v').c_str()), MPI_ERR_INFO_VALUE, {"MPI_Info_set"});
  expect(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY, {"MPI_Info_delete", "absent"});
  expect(MPI_Info_get_nthkey(info, 77, key), MPI_ERR_ARG, {"MPI_Info_get_nthkey", "77"});
  expect(MPI_Info_get_nkeys(MPI_INFO_NULL, data), MPI_ERR_INFO, {"MPI_Info_get_nkeys"});
  expect(MPI_Comm_set_attr(comm, MPI_TAG_UB, data), MPI_ERR_KEYVAL, {"MPI_Comm_set_attr"});
  expect(MPI_Comm_get_attr(comm, MPI_KEYVAL_INVALID, other, data), MPI_ERR_KEYVAL, {"MPI_Comm_get_attr"});
  expect(MPI_Alloc_mem(MPI_Aint{1} << 60, MPI_INFO_NULL, other), MPI_ERR_NO_MEM, {"MPI_Alloc_mem"});
}

TEST_F(Errors, AFailingCopyCallbackFailsTheDuplication) {
  const auto refuse = [](auto, int, void*, void*, void*, int*) -> int { return MPI_ERR_OTHER; };
  int key = 0;
  MPI_Comm_create_keyval(refuse, MPI_COMM_NULL_DELETE_FN, &key, nullptr);
  MPI_Comm_set_attr(comm, key, nullptr);
  MPI_Comm copy = MPI_COMM_SELF;
  EXPECT_EQ(error_class(MPI_Comm_dup(comm, &copy)), MPI_ERR_OTHER);
  EXPECT_EQ(std::exchange(copy, MPI_COMM_SELF), MPI_COMM_NULL);
  EXPECT_EQ(error_class(MPI_Comm_idup(comm, &copy, &request)), MPI_ERR_OTHER);
  EXPECT_EQ(copy, MPI_COMM_NULL);
  MPI_Comm_free_keyval(&key);

  const Type pair(ask(MPI_Type_contiguous, 2, MPI_INT));
  MPI_Type_create_keyval(refuse, MPI_TYPE_NULL_DELETE_FN, &key, nullptr);
  MPI_Type_set_attr(pair, key, nullptr);
  type = MPI_INT;
  EXPECT_EQ(error_class(MPI_Type_dup(pair, &type)), MPI_ERR_OTHER);
  EXPECT_EQ(type, MPI_DATATYPE_NULL);
  MPI_Type_free_keyval(&key);
}

TEST_F(Errors, WaitallPutsSuccessInItsStatusesToo) {
  MPI_Request requests[] = {ask(MPI_Irecv, other, 1, MPI_INT, previous_rank(), 0, comm),
                            ask(MPI_Isend, data, 1, MPI_INT, next_rank(), 0, comm)};
  MPI_Status statuses[2];
  for (MPI_Status& status : statuses) status.MPI_ERROR = MPI_ERR_OTHER;
  EXPECT_EQ(MPI_Waitall(2, requests, statuses), MPI_SUCCESS);
  for (const MPI_Status& status : statuses) EXPECT_EQ(status.MPI_ERROR, MPI_SUCCESS);
}

TEST_F(Errors, WaitallPutsEachErrorInItsStatus) {
  Requests requests = {ask(MPI_Irecv, &other[0], 1, MPI_INT, previous_rank(), 0, comm),
                       ask(MPI_Irecv, &other[1], 1, MPI_INT, previous_rank(), 1, comm)};
  MPI_Send(data, 1, MPI_INT, next_rank(), 0, comm);
  MPI_Send(data, 5, MPI_INT, next_rank(), 1, comm);
  MPI_Status statuses[2];
  EXPECT_EQ(error_class(MPI_Waitall(2, requests.data(), statuses)), MPI_ERR_IN_STATUS);
  EXPECT_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
  expect(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE, {"20", "4"});
  EXPECT_EQ(requests, Requests(2, MPI_REQUEST_NULL));
}

// The handle and the error class of each call of a handler.
template <class Handle>
std::vector<std::pair<Handle, int>> handled;

template <class Handle>
void note_error(Handle* handle, int* code, ...) {
  handled<Handle>.emplace_back(*handle, error_class(*code));
}

TEST(Handlers, OfACommunicatorAreCalledAndInherited) {
  const Comm parent = duplicate_world();
  EXPECT_EQ(Errhandler(ask(MPI_Comm_get_errhandler, parent)).get(), MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(parent, Errhandler(ask(MPI_Comm_create_errhandler, &note_error<MPI_Comm>)));
  const Comm child(ask(MPI_Comm_split, parent, 0, 0));
  EXPECT_EQ(error_class(MPI_Send(nullptr, 0, MPI_INT, 0, -44, child)), MPI_ERR_TAG);
  EXPECT_EQ(MPI_Comm_call_errhandler(parent, MPI_ERR_OTHER), MPI_SUCCESS);
  EXPECT_EQ(std::exchange(handled<MPI_Comm>, {}),
            (decltype(handled<MPI_Comm>){{child, MPI_ERR_TAG}, {parent, MPI_ERR_OTHER}}));
}

TEST(Handlers, OfASession) {
  MPI_Session refused = MPI_SESSION_NULL;
  EXPECT_EQ(error_class(MPI_Session_init(make_info("thread_level", "many"), MPI_ERRORS_RETURN, &refused)),
            MPI_ERR_INFO_VALUE);
  const Session session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_RETURN));
  MPI_Group group = MPI_GROUP_NULL;
  EXPECT_EQ(error_class(MPI_Group_from_session_pset(session, "mpi://nowhere", &group)), MPI_ERR_ARG);
  const Errhandler handler(ask(MPI_Session_create_errhandler, &note_error<MPI_Session>));
  MPI_Session_set_errhandler(session, handler);
  EXPECT_EQ(Errhandler(ask(MPI_Session_get_errhandler, session)).get(), handler.get());
  MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
  EXPECT_EQ(std::exchange(handled<MPI_Session>, {}),
            (decltype(handled<MPI_Session>){{session, MPI_ERR_OTHER}}));
}

TEST(Codes, EachClassIsItsOwnClassAndHasItsOwnText) {
  const Ints classes = {MPI_SUCCESS,      MPI_ERR_BUFFER,    MPI_ERR_COUNT,
                        MPI_ERR_TYPE,     MPI_ERR_TAG,       MPI_ERR_COMM,
                        MPI_ERR_RANK,     MPI_ERR_REQUEST,   MPI_ERR_ROOT,
                        MPI_ERR_GROUP,    MPI_ERR_OP,        MPI_ERR_ARG,
                        MPI_ERR_TRUNCATE, MPI_ERR_IN_STATUS, MPI_ERR_PENDING,
                        MPI_ERR_KEYVAL,   MPI_ERR_NO_MEM,    MPI_ERR_NO_SUCH_FILE,
                        MPI_ERR_RMA_SYNC, MPI_ERR_SESSION,   MPI_ERR_VALUE_TOO_LARGE};
  std::set<std::string> texts;
  for (const int code : classes) {
    EXPECT_EQ(error_class(code), code);
    texts.insert(error_string(code));
  }
  EXPECT_EQ(texts.size(), classes.size());
}

TEST(Codes, CanBeAddedAndRemoved) {
  const int added_class = ask(MPI_Add_error_class);
  const int code = ask(MPI_Add_error_code, added_class);
  EXPECT_EQ(error_class(code), added_class);
  EXPECT_EQ(error_class(added_class), added_class);
  int* last_used = nullptr;
  ASSERT_TRUE(ask(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_LASTUSEDCODE, static_cast<void*>(&last_used)));
  EXPECT_GE(*last_used, added_class);
  EXPECT_EQ(error_string(code), "");
  MPI_Add_error_string(code, "the mesh is tangled");
  EXPECT_EQ(error_string(code), "the mesh is tangled");
  MPI_Remove_error_string(code);
  EXPECT_EQ(error_string(code), "");
  EXPECT_EQ(MPI_Remove_error_code(code), MPI_SUCCESS);
  EXPECT_EQ(MPI_Remove_error_class(added_class), MPI_SUCCESS);
}

}  // namespace
}  // namespace skua::test
