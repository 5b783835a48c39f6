// The tool information interface while MPI runs. lifecycle_test.cpp has what happens before and after.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

using Value = unsigned long long;
using Elements = std::vector<MPI_Count>;

// Each test has a communicator of its own, on which a rank sends to itself.
class Tool : public testing::Test {
 protected:
  Tool() {
    EXPECT_EQ(ask(MPI_T_init_thread, MPI_THREAD_MULTIPLE), MPI_THREAD_MULTIPLE);
    session = ask(MPI_T_pvar_session_create);
  }
  ~Tool() override { MPI_T_finalize(); }

  MPI_T_pvar_handle measure(const char* name, int variable_class) {
    MPI_T_pvar_handle handle{};
    const int index = ask(MPI_T_pvar_get_index, name, variable_class);
    EXPECT_EQ(ask(MPI_T_pvar_handle_alloc, session, index, comm.address(), &handle), 1);
    return handle;
  }
  Value read(MPI_T_pvar_handle handle) const {
    Value value = 0;
    EXPECT_EQ(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    return value;
  }

  void queue_unexpected(int tag, int size = 8) {
    const Bytes data(size);
    MPI_Send(data.data(), size, MPI_BYTE, 0, tag, comm);
    MPI_Probe(0, tag, comm, MPI_STATUS_IGNORE);
  }
  void take(int tag, int size = 8) {
    Bytes data(size);
    MPI_Recv(data.data(), size, MPI_BYTE, 0, tag, comm, MPI_STATUS_IGNORE);
  }
  void round_trip(int size) {
    Payload outgoing(size);
    Payload incoming(size);
    Requests requests = {incoming.start_receive(0, 0, comm), outgoing.start_send(0, 0, comm)};
    wait_for(requests);
  }

  MPI_T_pvar_session session{};
  Comm comm{ask(MPI_Comm_dup, MPI_COMM_SELF)};
};

std::string item_name(MPI_T_enum enumeration, int index) {
  char name[64];
  int length = sizeof name;
  int value = -1;
  EXPECT_EQ(MPI_T_enum_get_item(enumeration, index, &value, name, &length), MPI_SUCCESS);
  EXPECT_EQ(value, index);
  return name;
}

TEST_F(Tool, ControlVariablesShowTheParameters) {
  MPI_Datatype type{};
  MPI_T_enum enumeration{};
  const auto open = [&](const char* name) {
    const int index = ask(MPI_T_cvar_get_index, name);
    int scope = ask(MPI_T_cvar_get_info, index, nullptr, nullptr, nullptr, &type, &enumeration, nullptr,
                    nullptr, nullptr);
    EXPECT_EQ(scope, MPI_T_SCOPE_READONLY);
    MPI_T_cvar_handle handle{};
    EXPECT_GE(ask(MPI_T_cvar_handle_alloc, index, nullptr, &handle), 1);
    return handle;
  };
  int lanes = 0;
  MPI_T_cvar_handle handle = open("lanes");
  MPI_T_cvar_read(handle, &lanes);
  EXPECT_EQ(std::tuple(lanes, type, enumeration), std::tuple(8, MPI_INT, MPI_T_ENUM_NULL));
  EXPECT_EQ(MPI_T_cvar_write(handle, &lanes), MPI_T_ERR_CVAR_SET_NEVER);
  MPI_T_cvar_handle stale = handle;
  MPI_T_cvar_handle_free(&handle);
  EXPECT_EQ(handle, MPI_T_CVAR_HANDLE_NULL);
  EXPECT_EQ(MPI_T_cvar_read(stale, &lanes), MPI_T_ERR_INVALID_HANDLE);

  char words[2048];
  MPI_T_cvar_read(open("accelerator"), words);
  EXPECT_EQ(type, MPI_CHAR);
  EXPECT_STREQ(words, "auto");

  open("shm_cross_memory");
  int items = 0;
  MPI_T_enum_get_info(enumeration, &items, nullptr, nullptr);
  EXPECT_EQ(items, 2);
  EXPECT_EQ(item_name(enumeration, 1), "true");
  EXPECT_EQ(MPI_T_enum_get_item(enumeration, 2, nullptr, nullptr, nullptr), MPI_T_ERR_INVALID_INDEX);
  EXPECT_EQ(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &items, nullptr, nullptr), MPI_T_ERR_INVALID_HANDLE);
}

TEST_F(Tool, TextIsCutToFitAndItsFullLengthIsTold) {
  char name[] = "######";
  int length = 3;
  MPI_T_category_get_info(0, name, &length, nullptr, nullptr, nullptr, nullptr, nullptr);
  EXPECT_EQ(std::string(name, 4), std::string("sk\0#", 4));
  EXPECT_EQ(length, 5);
}

TEST_F(Tool, FailuresAreErrorClassesThatNoHandlerHearsOf) {
  int index = 0;
  EXPECT_EQ(MPI_T_cvar_get_index("nothing", &index), MPI_T_ERR_INVALID_NAME);
  EXPECT_EQ(error_class(MPI_T_ERR_INVALID_NAME), MPI_T_ERR_INVALID_NAME);
  EXPECT_NE(error_string(MPI_T_ERR_INVALID_NAME).find("nothing"), std::string::npos);
  EXPECT_EQ(MPI_T_pvar_get_index("wait_sleeps", MPI_T_PVAR_CLASS_TIMER, &index), MPI_T_ERR_INVALID_NAME);
  EXPECT_EQ(MPI_T_category_get_num_events(-1, &index), MPI_T_ERR_INVALID_INDEX);
  EXPECT_EQ(MPI_T_pvar_get_num(nullptr), MPI_T_ERR_INVALID);
  MPI_T_pvar_handle handle{};
  MPI_Comm null = MPI_COMM_NULL;
  index = ask(MPI_T_pvar_get_index, "p2p_posted_queue_length", MPI_T_PVAR_CLASS_LEVEL);
  EXPECT_EQ(MPI_T_pvar_handle_alloc(session, index, &null, &handle, &index), MPI_T_ERR_INVALID);
}

TEST_F(Tool, EverythingLiesInExactlyOneCategory) {
  const int categories = ask(MPI_T_category_get_num);
  std::array<Ints, 4> found;
  for (int category = 0; category < categories; ++category) {
    char name[64];
    int length = sizeof name;
    std::array<int, 4> counts{};
    MPI_T_category_get_info(category, name, &length, nullptr, nullptr, &counts[0], &counts[1], &counts[2]);
    counts[3] = ask(MPI_T_category_get_num_events, category);
    EXPECT_EQ(ask(MPI_T_category_get_index, name), category);
    const std::array getters = {MPI_T_category_get_cvars, MPI_T_category_get_pvars,
                                MPI_T_category_get_categories, MPI_T_category_get_events};
    for (std::size_t list = 0; list < found.size(); ++list) {
      Ints members(counts[list]);
      EXPECT_EQ(getters[list](category, counts[list], members.data()), MPI_SUCCESS);
      found[list].insert(found[list].end(), members.begin(), members.end());
    }
  }
  found[2].push_back(0);
  for (Ints& members : found) std::ranges::sort(members);
  EXPECT_EQ(found,
            (std::array{first_integers(ask(MPI_T_cvar_get_num)), first_integers(ask(MPI_T_pvar_get_num)),
                        first_integers(categories), first_integers(ask(MPI_T_event_get_num))}));
  EXPECT_EQ(ask(MPI_T_category_changed), ask(MPI_T_category_changed));
}

TEST_F(Tool, EveryPerformanceVariableBehavesAsItIsDescribed) {
  for (int index = 0; index < ask(MPI_T_pvar_get_num); ++index) {
    char name[64];
    int length = sizeof name;
    int variable_class = 0;
    int read_only = 0;
    int continuous = 0;
    MPI_Datatype type{};
    const int atomic = ask(MPI_T_pvar_get_info, index, name, &length, nullptr, &variable_class, &type,
                           nullptr, nullptr, nullptr, nullptr, &read_only, &continuous);
    EXPECT_EQ(type, MPI_UNSIGNED_LONG_LONG);
    MPI_T_pvar_handle handle = measure(name, variable_class);
    Value value = read(handle);
    EXPECT_EQ(MPI_T_pvar_start(session, handle), continuous ? MPI_T_ERR_PVAR_NO_STARTSTOP : MPI_SUCCESS);
    EXPECT_EQ(MPI_T_pvar_write(session, handle, &value), read_only ? MPI_T_ERR_PVAR_NO_WRITE : MPI_SUCCESS);
    EXPECT_EQ(MPI_T_pvar_readreset(session, handle, &value) == MPI_SUCCESS, atomic != 0);
    MPI_T_pvar_handle_free(session, &handle);
    EXPECT_EQ(handle, MPI_T_PVAR_HANDLE_NULL);
  }
}

TEST_F(Tool, ACounterCountsOnlyWhileItsHandleRuns) {
  MPI_T_pvar_handle counter = measure("p2p_eager_messages", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_handle other = measure("p2p_eager_messages", MPI_T_PVAR_CLASS_COUNTER);
  round_trip(8);
  EXPECT_EQ(read(counter), 0U);
  measure("comm_count", MPI_T_PVAR_CLASS_LEVEL);
  EXPECT_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);
  round_trip(8);
  MPI_T_pvar_stop(session, counter);
  round_trip(8);
  MPI_T_pvar_start(session, counter);
  round_trip(8);
  Value value = 0;
  MPI_T_pvar_readreset(session, counter, &value);
  EXPECT_EQ(std::tuple(value, read(counter), read(other)), std::tuple(2, 0, 3));
  value = 40;
  MPI_T_pvar_write(session, counter, &value);
  MPI_T_pvar_reset(session, other);
  round_trip(8);
  EXPECT_EQ(std::tuple(read(counter), read(other)), std::tuple(41, 1));

  MPI_T_pvar_session second = ask(MPI_T_pvar_session_create);
  EXPECT_EQ(MPI_T_pvar_read(second, counter, &value), MPI_T_ERR_INVALID_HANDLE);
  MPI_T_pvar_session_free(&second);
  EXPECT_EQ(MPI_T_pvar_start(second, counter), MPI_T_ERR_INVALID_SESSION);
}

TEST_F(Tool, MessagesAreCountedByProtocol) {
  const std::array handles = {measure("p2p_eager_messages", MPI_T_PVAR_CLASS_COUNTER),
                              measure("p2p_eager_bytes", MPI_T_PVAR_CLASS_AGGREGATE),
                              measure("p2p_rendezvous_messages", MPI_T_PVAR_CLASS_COUNTER),
                              measure("p2p_rendezvous_bytes", MPI_T_PVAR_CLASS_AGGREGATE)};
  MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
  for (const int size : {8, 6000, 7000, MiB}) round_trip(size);
  EXPECT_EQ((std::array{read(handles[0]), read(handles[1]), read(handles[2]), read(handles[3])}),
            (std::array<Value, 4>{3, 13008, 1, MiB}));
}

TEST_F(Tool, ABusyCommunicatorGetsABoardUntilItIsFreed) {
  REQUIRE_RANKS(2);
  if (!all_share_memory()) GTEST_SKIP() << "a board is shared memory";
  MPI_T_pvar_handle boards = measure("coll_boards", MPI_T_PVAR_CLASS_LEVEL);
  const Value before = read(boards);
  comm = duplicate_world();
  for (int round = 0; round < 100; ++round) reduce_int(round, MPI_SUM, comm);
  EXPECT_EQ(read(boards), before + 1);
  comm = Comm();
  EXPECT_EQ(read(boards), before);
}

TEST_F(Tool, CopiesToAndFromADeviceAreCounted) {
  MPI_T_pvar_handle up = measure("device_upload_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle down = measure("device_download_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
  round_trip(100);
  const Value expected = std::getenv("SKUA_TEST_MEMORY") != nullptr ? 100 : 0;
  EXPECT_EQ(std::pair(read(up), read(down)), std::pair(expected, expected));
}

TEST_F(Tool, QueueLengthsBelongToTheirCommunicator) {
  MPI_T_pvar_handle posted = measure("p2p_posted_queue_length", MPI_T_PVAR_CLASS_LEVEL);
  MPI_T_pvar_handle unexpected = measure("p2p_unexpected_queue_length", MPI_T_PVAR_CLASS_LEVEL);
  send_int(1, 0, 0, MPI_COMM_SELF);
  queue_unexpected(1);
  queue_unexpected(2);
  MPI_Request receive = ask(MPI_Irecv, nullptr, 0, MPI_BYTE, 0, 3, comm);
  EXPECT_EQ(std::tuple(read(posted), read(unexpected)), std::tuple(1, 2));
  MPI_Cancel(&receive);
  wait_for(receive);
  take(1);
  take(2);
  receive_int(0, 0, MPI_COMM_SELF);
  comm = Comm();
  EXPECT_EQ(std::tuple(read(posted), read(unexpected)), std::tuple(0, 0));
}

TEST_F(Tool, EachHighWaterMarkHasItsOwnPast) {
  const auto start_mark = [&] {
    MPI_T_pvar_handle mark = measure("p2p_unexpected_bytes_peak", MPI_T_PVAR_CLASS_HIGHWATERMARK);
    MPI_T_pvar_start(session, mark);
    return mark;
  };
  MPI_T_pvar_handle early = start_mark();
  queue_unexpected(0, 3000);
  EXPECT_GE(read(measure("p2p_unexpected_bytes", MPI_T_PVAR_CLASS_LEVEL)), 3000U);
  take(0, 3000);
  MPI_T_pvar_handle late = start_mark();
  queue_unexpected(0, 1000);
  take(0, 1000);
  EXPECT_GE(read(late), 1000U);
  EXPECT_LT(read(late), 3000U);
  EXPECT_GE(read(early), 3000U);
  MPI_T_pvar_reset(session, early);
  EXPECT_LT(read(early), 1000U);
}

// Keeps what a registration's callbacks are told.
class Listener {
 public:
  Listener(const char* name, MPI_Comm comm, MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_THREAD_SAFE) {
    const int index = ask(MPI_T_event_get_index, name);
    MPI_T_event_get_info(index, nullptr, nullptr, nullptr, nullptr, nullptr, &elements_, nullptr, nullptr,
                         nullptr, nullptr, nullptr);
    registration = ask(MPI_T_event_handle_alloc, index, &comm, MPI_INFO_NULL);
    listen(safety);
  }
  ~Listener() { MPI_T_event_handle_free(registration, nullptr, nullptr); }

  void listen(MPI_T_cb_safety safety) {
    MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, this, hear);
  }

  MPI_T_event_registration registration;
  std::vector<Elements> heard;
  MPI_Count last_time = 0;
  MPI_Count dropped = 0;

 private:
  static void hear(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety,
                   void* data) {
    auto& self = *static_cast<Listener*>(data);
    EXPECT_EQ(registration, self.registration);
    EXPECT_NE(safety, MPI_T_CB_REQUIRE_NONE);
    Elements& elements = self.heard.emplace_back(self.elements_);
    MPI_T_event_copy(event, elements.data());
    MPI_Count second = -1;
    MPI_T_event_read(event, 1, &second);
    EXPECT_EQ(second, elements[1]);
    EXPECT_EQ(MPI_T_event_read(event, self.elements_, &second), MPI_T_ERR_INVALID_INDEX);
    const MPI_Count time = ask(MPI_T_event_get_timestamp, event);
    EXPECT_GE(time, std::exchange(self.last_time, time));
    EXPECT_LE(time, ask(MPI_T_source_get_timestamp, ask(MPI_T_event_get_source, event)));
  }

  int elements_ = 0;
};

TEST_F(Tool, EventsAndTheirSourceAreDescribed) {
  std::array<MPI_Datatype, 3> types{};
  std::array<MPI_Aint, 3> places{};
  int count = 3;
  MPI_T_enum names{};
  Info info;
  EXPECT_EQ(ask(MPI_T_event_get_info, ask(MPI_T_event_get_index, "p2p_unexpected_queued"), nullptr, nullptr,
                nullptr, types.data(), places.data(), &count, &names, info.address(), nullptr, nullptr),
            MPI_T_BIND_MPI_COMM);
  EXPECT_EQ(std::tuple(count, types[1], places[1], item_name(names, 1)), std::tuple(2, MPI_COUNT, 8, "tag"));

  EXPECT_EQ(ask(MPI_T_source_get_num), 1);
  MPI_T_source_order order{};
  MPI_Count ticks = 0;
  MPI_T_source_get_info(0, nullptr, nullptr, nullptr, nullptr, &order, &ticks, nullptr, nullptr);
  EXPECT_EQ(std::tuple(order, ticks), std::tuple(MPI_T_SOURCE_ORDERED, 1'000'000'000));

  const Listener listener("comm_created", comm);
  const Info hint = make_info("colour", "blue");
  const MPI_T_cb_safety safety = MPI_T_CB_REQUIRE_THREAD_SAFE;
  EXPECT_EQ(MPI_T_event_handle_set_info(listener.registration, hint), MPI_SUCCESS);
  EXPECT_EQ(MPI_T_event_callback_set_info(listener.registration, safety, hint), MPI_SUCCESS);
  EXPECT_EQ(ask(MPI_Info_get_nkeys, Info(ask(MPI_T_event_handle_get_info, listener.registration))), 0);
  EXPECT_EQ(ask(MPI_Info_get_nkeys, Info(ask(MPI_T_event_callback_get_info, listener.registration, safety))),
            0);
}

TEST_F(Tool, UnexpectedMessagesAreEventsOfTheirCommunicator) {
  Listener queued("p2p_unexpected_queued", comm);
  const Listener received("p2p_unexpected_received", comm);
  const Listener elsewhere("p2p_unexpected_queued", MPI_COMM_SELF);
  queue_unexpected(5);
  queue_unexpected(6);
  take(6);
  take(5);
  round_trip(8);
  EXPECT_EQ(queued.heard, (std::vector<Elements>{{0, 5}, {0, 6}}));
  EXPECT_EQ(received.heard, (std::vector<Elements>{{0, 6}, {0, 5}}));
  EXPECT_TRUE(elsewhere.heard.empty());

  bool is_freed = false;
  const auto note = [](MPI_T_event_registration, MPI_T_cb_safety, void* flag) {
    *static_cast<bool*>(flag) = true;
  };
  MPI_T_event_handle_free(queued.registration, &is_freed, note);
  queue_unexpected(7);
  take(7);
  EXPECT_TRUE(is_freed);
  EXPECT_EQ(queued.heard.size(), 2U);
}

// If the first pauses its sender, the last arrives ahead of the second.
TEST_F(Tool, AMessageThatIsAskedForIsAnEventToo) {
  const Listener queued("p2p_unexpected_queued", comm);
  Requests sends;
  const int value = 0;
  for (const int tag : {5, 6, 7}) {
    sends.push_back(ask(MPI_Isend, &value, 1, MPI_INT, 0, tag, comm));
    int found = 0;
    MPI_Iprobe(0, 8, comm, &found, MPI_STATUS_IGNORE);
    MPI_Iprobe(0, 8, comm, &found, MPI_STATUS_IGNORE);
  }
  for (const int tag : {7, 6, 5}) ask(MPI_Probe, 0, tag, comm);
  EXPECT_EQ(queued.heard.size(), 3U);
  for (const int tag : {5, 6, 7}) receive_int(0, tag, comm);
  wait_for(sends);
}

TEST_F(Tool, CommunicatorsComeAndGo) {
  const Listener created("comm_created", comm);
  const Listener freed("comm_freed", comm);
  MPI_T_pvar_handle level = measure("comm_count", MPI_T_PVAR_CLASS_LEVEL);
  const Value before = read(level);
  {
    const Comm copy = duplicate_world();
    EXPECT_EQ(read(level), before + 1);
    EXPECT_TRUE(freed.heard.empty());
  }
  EXPECT_EQ(read(level), before);
  ASSERT_EQ(created.heard.size(), 1U);
  EXPECT_EQ(created.heard[0], (Elements{created.heard[0][0], world_size(), world_rank()}));
  EXPECT_EQ(freed.heard, created.heard);
}

TEST_F(Tool, AFloodPausesItsSender) {
  const Listener paused("p2p_sender_paused", comm);
  const Listener resumed("p2p_sender_resumed", comm);
  MPI_T_pvar_handle pauses = measure("p2p_pauses", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_start(session, pauses);
  const int size = 4000;
  const Payload data(size);
  Requests sends;
  for (int tag = 0; paused.heard.empty() && tag < 100'000; ++tag) {
    sends.push_back(data.start_send(0, tag, comm));
    MPI_Probe(0, tag, comm, MPI_STATUS_IGNORE);
  }
  EXPECT_EQ(std::tuple(paused.heard.size(), read(pauses), resumed.heard.size()), std::tuple(1, 1, 0));
  for (std::size_t count = 0; count < sends.size(); ++count) take(MPI_ANY_TAG, size);
  wait_for(sends);
  EXPECT_EQ(resumed.heard.size(), 1U);
}

TEST_F(Tool, EventsThatNoCallbackIsSafeForAreReportedAsDropped) {
  Listener listener("comm_created", comm, MPI_T_CB_REQUIRE_NONE);
  MPI_T_event_set_dropped_handler(
      listener.registration, [](MPI_Count count, MPI_T_event_registration, int, MPI_T_cb_safety, void* data) {
        static_cast<Listener*>(data)->dropped += count;
      });
  duplicate_world();
  duplicate_world();
  EXPECT_TRUE(listener.heard.empty());
  listener.listen(MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE);
  duplicate_world();
  EXPECT_EQ(std::tuple(listener.dropped, listener.heard.size()), std::tuple(2, 1));
}

TEST_F(Tool, ACallbackMayReadVariablesWhileAnotherThreadMakesHandles) {
  if (ask(MPI_Query_thread) != MPI_THREAD_MULTIPLE) GTEST_SKIP() << "needs MPI_THREAD_MULTIPLE";
  struct Probe {
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    Value length;
  } probe{session, measure("p2p_unexpected_queue_length", MPI_T_PVAR_CLASS_LEVEL), 0};
  const int index = ask(MPI_T_event_get_index, "p2p_unexpected_queued");
  MPI_T_event_register_callback(
      ask(MPI_T_event_handle_alloc, index, comm.address(), MPI_INFO_NULL), MPI_T_CB_REQUIRE_THREAD_SAFE,
      MPI_INFO_NULL, &probe, [](MPI_T_event_instance, MPI_T_event_registration, MPI_T_cb_safety, void* data) {
        auto& [session, handle, length] = *static_cast<Probe*>(data);
        MPI_T_pvar_read(session, handle, &length);
      });
  constexpr int rounds = 500;
  std::thread other([&] {
    for (int round = 0; round < rounds; ++round) measure("p2p_posted_queue_length", MPI_T_PVAR_CLASS_LEVEL);
  });
  for (int tag = 0; tag < rounds; ++tag) queue_unexpected(tag);
  other.join();
  EXPECT_EQ(probe.length, Value{rounds});
  for (int tag = 0; tag < rounds; ++tag) take(tag);
}

}  // namespace
}  // namespace skua::test
