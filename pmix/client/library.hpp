#pragma once

#include <pmix.h>

#include <string>
#include <string_view>

#include "mpi/base/error.hpp"

// What the client and the launcher share in their use of the PMIx library.
namespace skua::pmix {

// PMIx believes the user id that a client claims, but admits only clients that know a job's namespace. So
// mpirun's namespaces end in this mark and a secret, which must never be shown.
inline constexpr std::string_view secret_mark = "#skua-secret-";

inline void check(pmix_status_t status, std::string_view action) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return;
  fail(ErrorClass::other, action, ": PMIx reports ", PMIx_Error_string(status));
}

inline pmix_proc_t process_name(const std::string& job_namespace, pmix_rank_t rank) {
  pmix_proc_t process{};
  job_namespace.copy(process.nspace, PMIX_MAX_NSLEN);
  process.rank = rank;
  return process;
}

}  // namespace skua::pmix
