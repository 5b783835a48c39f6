// What SKUA_COLL=ucc hands over, and what it leaves alone. The other chapters check the results.

#include <dlfcn.h>

#include <csignal>
#include <cstring>
#include <functional>

#include "tests/conformance/harness/forms.hpp"
#include "tests/conformance/harness/tool_variable.hpp"

namespace skua::test {
namespace {

long offloaded(const std::function<void()>& run) {
  const ToolVariable counter("coll_offloaded", MPI_T_PVAR_CLASS_COUNTER);
  run();
  return counter.read();
}

TEST(Offload, TakesTheRegularCollectivesInEveryForm) {
  const Memory in(Ints(world_size(), 1));
  const Memory out(in.size());
  for (const Form form : all_forms) {
    const auto run = [&](const auto& forms, auto... arguments) {
      return offloaded([&] { run_form(form, forms, {}, arguments..., MPI_COMM_WORLD); });
    };
    const int runs = form.mode == Mode::persistent ? 2 : 1;
    SCOPED_TRACE(describe(form));
    EXPECT_EQ(run(FORMS(Bcast, Ibcast), out.data(), 1, MPI_INT, 0), runs);
    EXPECT_EQ(run(FORMS(Allgather, Iallgather), in.data(), 1, MPI_INT, out.data(), 1, MPI_INT), runs);
    EXPECT_EQ(run(FORMS(Alltoall, Ialltoall), in.data(), 1, MPI_INT, out.data(), 1, MPI_INT), runs);
    EXPECT_EQ(run(FORMS(Reduce, Ireduce), in.data(), out.data(), 1, MPI_INT, MPI_MAX, 1), runs);
    EXPECT_EQ(
        run(FORMS(Reduce_scatter_block, Ireduce_scatter_block), in.data(), out.data(), 1, MPI_INT, MPI_SUM),
        runs);
    EXPECT_EQ(run(FORMS(Allreduce, Iallreduce), in.data(), out.data(), world_size(), MPI_INT, MPI_SUM), runs);
    EXPECT_TRUE(out.holds(Ints(world_size(), world_size())));
  }
  EXPECT_EQ(offloaded([] { MPI_Barrier(MPI_COMM_WORLD); }), 1);
}

TEST(Offload, LeavesTheRestToTheLibrary) {
  long double sum = 1;
  int located[] = {world_rank(), world_rank()};
  int prefix = 1;
  EXPECT_EQ(offloaded([&] {
              MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
              MPI_Allreduce(MPI_IN_PLACE, located, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
              MPI_Scan(MPI_IN_PLACE, &prefix, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            }),
            0);
  EXPECT_EQ(sum, world_size());
  EXPECT_EQ(located[1], world_size() - 1);
  EXPECT_EQ(prefix, world_rank() + 1);
}

TEST(Offload, LeavesSignalHandlersAsTheyWere) {
  for (const int number : {SIGHUP, SIGILL, SIGBUS, SIGFPE, SIGSEGV, SIGABRT}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) continue;
    // Only the library's own, for the stack trace of a crash.
    Dl_info owner{};
    ASSERT_NE(dladdr(reinterpret_cast<void*>(action.sa_handler), &owner), 0);
    EXPECT_NE(std::strstr(owner.dli_fname, "/libmpi"), nullptr) << "signal " << number;
  }
}

}  // namespace
}  // namespace skua::test
