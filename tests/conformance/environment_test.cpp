// Attributes, info objects, and what the library says about itself.

#include <unistd.h>

#include <thread>

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

void* as_value(long number) { return reinterpret_cast<void*>(number); }

// The attribute calls of communicators, of datatypes, and the deprecated ones.
template <class Object, class Handle, class Copy, class Delete>
struct AttributeCalls {
  Object (*make)();
  int (*duplicate)(Handle, Handle*);
  int (*create_key)(Copy*, Delete*, int*, void*);
  int (*free_key)(int*);
  int (*set)(Handle, int, void*);
  int (*get)(Handle, int, void*, int*);
  int (*remove)(Handle, int);
  Copy* never_copy;
  Copy* always_copy;
  Delete* ignore_delete;

  // The attribute's value, or -1.
  long value(Handle handle, int key) const {
    long stored = 0;
    return ask(get, handle, key, &stored) ? stored : -1;
  }

  void check_predefined_callbacks() const {
    int dropped = 0;
    int kept = 0;
    create_key(never_copy, ignore_delete, &dropped, nullptr);
    create_key(always_copy, ignore_delete, &kept, nullptr);
    const Object object = make();
    EXPECT_EQ(value(object, kept), -1);
    set(object, dropped, as_value(1));
    set(object, kept, as_value(2));
    const Object copy(ask(duplicate, object));
    EXPECT_EQ((std::vector{value(object, dropped), value(copy, dropped), value(copy, kept)}),
              (std::vector{1L, -1L, 2L}));
    free_key(&dropped);
    free_key(&kept);
    EXPECT_EQ(kept, MPI_KEYVAL_INVALID);
  }

  void check_own_callbacks() const {
    struct Log {
      Handle original;
      Ints deleted;
    };
    Copy* const add_ten = [](Handle from, int, void* log, void* in, void* out, int* keep) -> int {
      EXPECT_EQ(from, static_cast<Log*>(log)->original);
      *static_cast<void**>(out) = as_value(reinterpret_cast<long>(in) + 10);
      *keep = 1;
      return MPI_SUCCESS;
    };
    Delete* const note = [](Handle, int, void* value, void* log) -> int {
      static_cast<Log*>(log)->deleted.push_back(reinterpret_cast<long>(value));
      return MPI_SUCCESS;
    };
    Log log;
    {
      const Object object = make();
      log.original = object;
      int key = 0;
      create_key(add_ten, note, &key, &log);
      set(object, key, as_value(1));
      set(object, key, as_value(2));
      const Object copy(ask(duplicate, object));
      EXPECT_EQ(value(copy, key), 12);
      remove(object, key);
      EXPECT_EQ(value(object, key), -1);
      // The copy's attribute outlives its key, however often that is freed.
      int alias = key;
      free_key(&key);
      free_key(&alias);
      EXPECT_EQ(alias, MPI_KEYVAL_INVALID);
      EXPECT_EQ(log.deleted, (Ints{1, 2}));
    }
    EXPECT_EQ(log.deleted, (Ints{1, 2, 12}));
  }

  void check() const {
    check_predefined_callbacks();
    check_own_callbacks();
  }
};

using CommAttributeCalls =
    AttributeCalls<Comm, MPI_Comm, MPI_Comm_copy_attr_function, MPI_Comm_delete_attr_function>;
using TypeAttributeCalls =
    AttributeCalls<Type, MPI_Datatype, MPI_Type_copy_attr_function, MPI_Type_delete_attr_function>;

TEST(Attributes, OfCommunicators) {
  CommAttributeCalls{duplicate_world,   MPI_Comm_dup,           MPI_Comm_create_keyval, MPI_Comm_free_keyval,
                     MPI_Comm_set_attr, MPI_Comm_get_attr,      MPI_Comm_delete_attr,   MPI_COMM_NULL_COPY_FN,
                     MPI_COMM_DUP_FN,   MPI_COMM_NULL_DELETE_FN}
      .check();
}

TEST(Attributes, Deprecated) {
  CommAttributeCalls{duplicate_world, MPI_Comm_dup,    MPI_Keyval_create, MPI_Keyval_free, MPI_Attr_put,
                     MPI_Attr_get,    MPI_Attr_delete, MPI_NULL_COPY_FN,  MPI_DUP_FN,      MPI_NULL_DELETE_FN}
      .check();
}

TEST(Attributes, OfDatatypes) {
  TypeAttributeCalls{[] { return Type(ask(MPI_Type_contiguous, 2, MPI_INT)); },
                     MPI_Type_dup,
                     MPI_Type_create_keyval,
                     MPI_Type_free_keyval,
                     MPI_Type_set_attr,
                     MPI_Type_get_attr,
                     MPI_Type_delete_attr,
                     MPI_TYPE_NULL_COPY_FN,
                     MPI_TYPE_DUP_FN,
                     MPI_TYPE_NULL_DELETE_FN}
      .check();
}

TEST(Attributes, Predefined) {
  const auto value = [](int key) {
    int* stored = nullptr;
    return ask(MPI_Comm_get_attr, MPI_COMM_WORLD, key, static_cast<void*>(&stored)) ? *stored : INT32_MIN;
  };
  EXPECT_GE(value(MPI_TAG_UB), 32767);
  EXPECT_EQ(value(MPI_HOST), MPI_PROC_NULL);
  EXPECT_EQ(value(MPI_IO), MPI_ANY_SOURCE);
  EXPECT_GE(value(MPI_WTIME_IS_GLOBAL), 0);
  EXPECT_EQ(value(MPI_APPNUM), 0);
  EXPECT_GE(value(MPI_LASTUSEDCODE), MPI_ERR_LASTCODE);
}

std::vector<std::string> keys_of(MPI_Info info) {
  std::vector<std::string> keys;
  for (const int n : first_integers(ask(MPI_Info_get_nkeys, info))) {
    char key[MPI_MAX_INFO_KEY + 1];
    MPI_Info_get_nthkey(info, n, key);
    keys.emplace_back(key);
  }
  return keys;
}

TEST(InfoObject, SetReplaceDeleteAndDuplicate) {
  const Info info = make_info("zebra", "1");
  MPI_Info_set(info, "Apple", "two words");
  MPI_Info_set(info, "apple", "3");
  MPI_Info_set(info, "zebra", "4");
  const Info copy(ask(MPI_Info_dup, info));
  MPI_Info_delete(info, "Apple");
  EXPECT_EQ(keys_of(info), (std::vector<std::string>{"zebra", "apple"}));
  EXPECT_EQ(keys_of(copy), (std::vector<std::string>{"zebra", "Apple", "apple"}));
  EXPECT_EQ(info_value(info, "Apple"), "(absent)");
  EXPECT_EQ(info_value(copy, "Apple"), "two words");
  EXPECT_EQ(info_value(copy, "zebra"), "4");
}

TEST(InfoObject, ShortBuffersTruncate) {
  const Info info = make_info("key", "abcdef");
  char value[] = "-------";
  int length = 0;
  EXPECT_TRUE(ask(MPI_Info_get_string, info, "key", &length, value));
  EXPECT_EQ(length, 7);
  EXPECT_STREQ(value, "-------");
  length = 3;
  EXPECT_TRUE(ask(MPI_Info_get_string, info, "key", &length, value));
  EXPECT_EQ(std::string(value, 4), std::string("ab\0-", 4));
  EXPECT_TRUE(ask(MPI_Info_get, info, "key", 4, value));
  EXPECT_STREQ(value, "abcd");
  EXPECT_TRUE(ask(MPI_Info_get_valuelen, info, "key", &length));
  EXPECT_EQ(length, 6);
  EXPECT_FALSE(ask(MPI_Info_get_valuelen, info, "other", &length));
}

TEST(InfoObject, OfTheEnvironment) {
  EXPECT_EQ(info_value(MPI_INFO_ENV, "maxprocs"), text(world_size()));
  char command[] = "solver";
  char argument[] = "--fast";
  char* arguments[] = {command, argument, nullptr};
  const Info info(ask(MPI_Info_create_env, 2, arguments));
  EXPECT_EQ(info_value(info, "command"), "solver");
  EXPECT_EQ(info_value(info, "argv"), "--fast");
}

TEST(Library, VersionAndState) {
  int version = 0;
  EXPECT_EQ(ask(MPI_Get_version, &version), 0);
  EXPECT_EQ(version, std::max(MPI_VERSION, 4));
  EXPECT_TRUE(ask(MPI_Initialized));
  EXPECT_FALSE(ask(MPI_Finalized));
  EXPECT_TRUE(ask(MPI_Is_thread_main));
  EXPECT_EQ(MPI_Pcontrol(1), MPI_SUCCESS);
}

TEST(Library, ProcessorName) {
  char host[MPI_MAX_PROCESSOR_NAME] = {};
  gethostname(host, sizeof host - 1);
  char name[MPI_MAX_PROCESSOR_NAME];
  const int length = ask(MPI_Get_processor_name, name);
  EXPECT_EQ(std::string(name, length), host);
}

TEST(Library, ClockCountsSeconds) {
  const double start = MPI_Wtime();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_GE(MPI_Wtime() - start, 0.001);
  EXPECT_GT(MPI_Wtick(), 0);
  EXPECT_LE(MPI_Wtick(), 0.001);
}

TEST(Library, AllocatedMemoryIsAlignedAsAsked) {
  void* memory = nullptr;
  MPI_Alloc_mem(100, make_info("mpi_minimum_memory_alignment", "65536"), static_cast<void*>(&memory));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % 65536, 0);
  MPI_Free_mem(memory);
}

TEST(Library, HardwareResourcesSayWhetherTheRankKeepsToOneOfEach) {
  const Info info(ask(MPI_Get_hw_resource_info));
  EXPECT_EQ(info_value(info, "hwloc://Machine"), "true");
  for (const std::string& key : keys_of(info)) {
    const std::string value = info_value(info, key.c_str());
    EXPECT_TRUE(value == "true" || value == "false") << key << " is " << value;
  }
}

TEST(Gpu, TheQueriesOfSupportAgree) {
  EXPECT_EQ(ask(MPIX_GPU_query_support, MPIX_GPU_SUPPORT_CUDA), MPIX_Query_cuda_support());
  EXPECT_EQ(ask(MPIX_GPU_query_support, MPIX_GPU_SUPPORT_HIP), MPIX_Query_hip_support());
  EXPECT_EQ(MPIX_Query_rocm_support(), MPIX_Query_hip_support());
  EXPECT_EQ(MPIX_Query_ze_support(), 0);
}

}  // namespace
}  // namespace skua::test
