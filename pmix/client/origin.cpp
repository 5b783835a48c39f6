#include "pmix/client/origin.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/parsing.hpp"

namespace skua::pmix {
namespace {

struct ForeignLauncher {
  const char* size_variable;
  const char* name;
  const char* remedy;
};

constexpr std::array<ForeignLauncher, 4> foreign_launchers = {{
    {"SLURM_STEP_NUM_TASKS", "srun", "srun --mpi=pmix"},
    {"PMI_SIZE", "another MPI's launcher", "Skua's mpirun"},
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's launcher", "Skua's mpirun"},
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's launcher", "Skua's mpirun"},
}};

void refuse_foreign_launcher() {
  for (const ForeignLauncher& launcher : foreign_launchers) {
    const std::int64_t size =
        parse_integer(environment_value(launcher.size_variable).value_or("")).value_or(1);
    if (size <= 1) continue;
    fail(ErrorClass::other, launcher.name, " started this program without PMIx (", launcher.size_variable,
         '=', size, "), so its ranks cannot find each other. Start it with ", launcher.remedy,
         ", or set SKUA_SINGLETON=1 to run each process as a job of its own");
  }
}

// A program that a rank starts inherits the rank's variables. To tell the two apart, the first to get here
// binds a socket name that stands for the rank. That leaves no file and does not change the environment.
bool claim_rank() {
  std::string identity;
  for (const char* variable : {"PMIX_NAMESPACE", "PMIX_RANK", "PMIX_SERVER_URI2"}) {
    identity += environment_value(variable).value_or("") + ' ';
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  concat("skua-rank-", std::hash<std::string>()(identity))
      .copy(address.sun_path + 1, sizeof address.sun_path - 1);
  const int held_until_exit = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return bind(held_until_exit, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 ||
         errno != EADDRINUSE;
}

}  // namespace

bool started_as_rank() {
  if (environment_value("PMIX_NAMESPACE")) {
    static const bool claimed = claim_rank();
    return claimed;
  }
  if (!*parameters().singleton) refuse_foreign_launcher();
  return false;
}

}  // namespace skua::pmix
