// The ABI queries, conversions of handles, and the functions that only the older ABIs have.

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {
namespace {

TEST(Abi, Version) {
  int major = 0;
  const int minor = ask(MPI_Abi_get_version, &major);
#ifdef MPI_ABI_VERSION
  EXPECT_EQ(std::pair(major, minor), std::pair(MPI_ABI_VERSION, MPI_ABI_SUBVERSION));
#else
  EXPECT_EQ(std::pair(major, minor), std::pair(-1, -1));
#endif
}

TEST(Abi, IntegerSizes) {
  const Info info(ask(MPI_Abi_get_info));
  EXPECT_EQ(info_value(info, "mpi_aint_size"), text(sizeof(MPI_Aint)));
  EXPECT_EQ(info_value(info, "mpi_count_size"), text(sizeof(MPI_Count)));
  EXPECT_EQ(info_value(info, "mpi_offset_size"), text(sizeof(MPI_Offset)));
}

TEST(Abi, FortranPropertiesCanBeSetOnlyOnce) {
  const Info info(ask(MPI_Abi_get_fortran_info));
  EXPECT_EQ(info_value(info, "mpi_real_size"), text(ask(MPI_Type_size, MPI_REAL)));
  int yes = -1;
  int no = -1;
  EXPECT_TRUE(ask(MPI_Abi_get_fortran_booleans, sizeof(int), &yes, &no));
  EXPECT_EQ(std::pair(yes, no), std::pair(1, 0));
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  for (const int expected : Ints{MPI_SUCCESS, MPI_ERR_ABI}) {
    EXPECT_EQ(error_class(MPI_Abi_set_fortran_info(info)), expected);
    EXPECT_EQ(error_class(MPI_Abi_set_fortran_booleans(sizeof(int), &yes, &no)), expected);
  }
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

// The standard ABI has no c2f and f2c functions.
#ifdef MPI_ABI_VERSION
#define CONVERSIONS(kind) {std::pair(&MPI_##kind##_toint, &MPI_##kind##_fromint)}
#else
#define CONVERSIONS(kind) \
  {std::pair(&MPI_##kind##_toint, &MPI_##kind##_fromint), std::pair(&MPI_##kind##_c2f, &MPI_##kind##_f2c)}
#endif

template <class Handle>
void expect_round_trips(std::initializer_list<std::pair<int (*)(Handle), Handle (*)(int)>> conversions,
                        const std::vector<Handle>& handles) {
  for (const auto& [to_int, from_int] : conversions) {
    for (const Handle handle : handles) EXPECT_EQ(from_int(to_int(handle)), handle);
  }
}

int errors_seen = 0;

void count_error(MPI_Comm* /*comm*/, int* /*code*/, ...) { ++errors_seen; }

TEST(Abi, HandlesSurviveConversionToIntegers) {
  const auto no_op = [](void*, void*, int*, MPI_Datatype*) {};
  expect_round_trips(CONVERSIONS(Comm), {MPI_COMM_NULL, MPI_COMM_WORLD, duplicate_world()});
  expect_round_trips(CONVERSIONS(Type), {MPI_DATATYPE_NULL, MPI_INT, Type(ask(MPI_Type_dup, MPI_INT))});
  expect_round_trips(CONVERSIONS(Group), {MPI_GROUP_EMPTY, Group(ask(MPI_Comm_group, MPI_COMM_WORLD))});
  expect_round_trips(CONVERSIONS(Info), {MPI_INFO_NULL, MPI_INFO_ENV, make_info("a", "b")});
  expect_round_trips(CONVERSIONS(Op), {MPI_SUM, Op(ask(MPI_Op_create, +no_op, 1))});
  expect_round_trips(CONVERSIONS(Errhandler),
                     {MPI_ERRORS_RETURN, Errhandler(ask(MPI_Comm_create_errhandler, &count_error))});
  expect_round_trips(CONVERSIONS(Session),
                     {MPI_SESSION_NULL, Session(ask(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL))});

  MPI_Request send = ask(MPI_Issend, nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Message message = MPI_MESSAGE_NULL;
  ask(MPI_Mprobe, 0, 0, MPI_COMM_SELF, &message);
  expect_round_trips(CONVERSIONS(Request), {MPI_REQUEST_NULL, send});
  expect_round_trips(CONVERSIONS(Message), {MPI_MESSAGE_NULL, MPI_MESSAGE_NO_PROC, message});
  ask(MPI_Mrecv, nullptr, 0, MPI_INT, &message);
  wait_for(send);
}

#ifndef MPI_ABI_VERSION

TEST(OlderAbi, StatusesSurviveConversionToFortran) {
  int value = 0;
  const MPI_Status status = ask(MPI_Sendrecv_replace, &value, 1, MPI_INT, 0, 17, 0, 17, MPI_COMM_SELF);
  MPI_Fint array[MPI_F_STATUS_SIZE] = {};
  MPI_Status_c2f(&status, array);
  EXPECT_EQ(array[MPI_F_TAG], 17);
  const MPI_F08_status from_array = ask(MPI_Status_f2f08, array);
  EXPECT_TRUE(describes(ask(MPI_Status_f082c, &from_array), 0, 17, sizeof value));

  const MPI_F08_status from_c = ask(MPI_Status_c2f08, &status);
  MPI_Fint other_array[MPI_F_STATUS_SIZE] = {};
  MPI_Status_f082f(&from_c, other_array);
  EXPECT_TRUE(describes(ask(MPI_Status_f2c, other_array), 0, 17, sizeof value));
}

TEST(OlderAbi, RemovedDatatypeFunctions) {
  int lengths[] = {2, 1};
  MPI_Aint places[] = {16, 4};
  MPI_Datatype members[] = {MPI_INT, MPI_INT};
  const auto bounds = [](MPI_Datatype handle) {
    const Type type(handle);
    return std::vector{ask(MPI_Type_lb, type), ask(MPI_Type_ub, type), ask(MPI_Type_extent, type)};
  };
  const std::vector<MPI_Aint> expected = {4, 24, 20};
  EXPECT_EQ(bounds(ask(MPI_Type_hindexed, 2, lengths, places, MPI_INT)), expected);
  EXPECT_EQ(bounds(ask(MPI_Type_struct, 2, lengths, places, members)), expected);
  EXPECT_EQ(bounds(ask(MPI_Type_hvector, 2, 1, -8, MPI_INT)), (std::vector<MPI_Aint>{-8, 4, 12}));
  EXPECT_EQ(ask(MPI_Address, lengths), ask(MPI_Get_address, lengths));
}

TEST(OlderAbi, RemovedErrorHandlerFunctions) {
  const Comm comm = duplicate_world();
  const Errhandler handler(ask(MPI_Errhandler_create, &count_error));
  MPI_Errhandler_set(comm, handler);
  EXPECT_EQ(Errhandler(ask(MPI_Errhandler_get, comm)).get(), handler.get());
  MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
  EXPECT_EQ(errors_seen, 1);
}

#endif

}  // namespace
}  // namespace skua::test
