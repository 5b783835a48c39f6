#pragma once

#include "tests/conformance/harness/harness.hpp"

namespace skua::test {

// One of the library's performance variables. A counter or an aggregate counts from now on.
class ToolVariable {
 public:
  ToolVariable(const char* name, int variable_class) {
    ask(MPI_T_init_thread, MPI_THREAD_SINGLE);
    session_ = ask(MPI_T_pvar_session_create);
    ask(MPI_T_pvar_handle_alloc, session_, ask(MPI_T_pvar_get_index, name, variable_class), nullptr,
        &handle_);
    MPI_T_pvar_start(session_, MPI_T_PVAR_ALL_HANDLES);
  }
  ~ToolVariable() {
    MPI_T_pvar_session_free(&session_);
    MPI_T_finalize();
  }
  ToolVariable(const ToolVariable&) = delete;
  ToolVariable& operator=(const ToolVariable&) = delete;

  long read() const {
    unsigned long long value = 0;
    EXPECT_EQ(MPI_T_pvar_read(session_, handle_, &value), MPI_SUCCESS);
    return static_cast<long>(value);
  }

 private:
  MPI_T_pvar_session session_{};
  MPI_T_pvar_handle handle_{};
};

}  // namespace skua::test
