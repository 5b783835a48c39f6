#include "pmix/client/services.hpp"

#include <deque>

#include "mpi/base/process.hpp"
#include "pmix/client/job.hpp"
#include "pmix/client/library.hpp"

namespace skua::pmix {
namespace {

// What a spawn's report holds until mpirun replaces it with a failure.
constexpr const char* all_is_well = "starting";

// What a pmix_app_t points to.
struct AppStorage {
  std::vector<char*> arguments;
  std::vector<char*> variables;
  InfoList hints;
};

pmix_status_t spawn(const std::vector<Program>& programs, const std::string& report_key) {
  std::deque<AppStorage> storage;
  std::vector<pmix_app_t> apps;
  for (const Program& program : programs) {
    AppStorage& kept = storage.emplace_back();
    kept.arguments = c_strings(program.command);
    kept.variables = c_strings(program.environment);
    if (!program.hosts.empty()) kept.hints.add(PMIX_HOST, program.hosts);
    if (!program.hostfile.empty()) kept.hints.add(PMIX_HOSTFILE, program.hostfile);
    apps.push_back({kept.arguments[0], kept.arguments.data(), kept.variables.data(),
                    const_cast<char*>(program.folder.c_str()), program.rank_count, kept.hints.data(),
                    kept.hints.size()});
  }
  InfoList hints;
  hints.add(spawn_report_key, report_key);
  pmix_nspace_t name{};
  return PMIx_Spawn(hints.data(), hints.size(), apps.data(), apps.size(), name);
}

}  // namespace

bool publish(const std::string& key, std::string value) {
  require_launcher();
  pmix_info_t entry{.value = value_for(value)};
  key.copy(entry.key, PMIX_MAX_KEYLEN);
  const pmix_status_t status = PMIx_Publish(&entry, 1);
  if (status == PMIX_ERR_DUPLICATE_KEY) return false;
  check(status, "cannot publish a name");
  return true;
}

std::optional<std::string> look_up(const std::string& key) {
  if (!has_launcher()) return std::nullopt;
  pmix_pdata_t entry{};
  key.copy(entry.key, PMIX_MAX_KEYLEN);
  const pmix_status_t status = PMIx_Lookup(&entry, 1, nullptr, 0);
  if (status == PMIX_ERR_NOT_FOUND) return std::nullopt;
  check(status, "cannot look up a name");
  std::optional<std::string> value = bytes_in(entry.value);
  PMIx_Value_destruct(&entry.value);
  return value;
}

void unpublish(const std::string& key) { PMIx_Unpublish(c_strings({key}).data(), nullptr, 0); }

// PMIx answers a spawn with a bare status, and does so before the job can fail in MPI_Init. So the cause
// comes by way of a published name.
StartingJob::StartingJob(const std::vector<Program>& programs) : report_key_("skua.spawn." + random_token()) {
  try {
    publish(report_key_, all_is_well);
    const pmix_status_t status = spawn(programs, report_key_);
    check();
    pmix::check(status, "the launcher cannot start the job");
  } catch (const Error& error) {
    unpublish(report_key_);
    fail(ErrorClass::spawn, error.what());
  }
}

StartingJob::~StartingJob() { unpublish(report_key_); }

void StartingJob::check() const {
  const std::string report = look_up(report_key_).value_or(all_is_well);
  if (report != all_is_well) fail(ErrorClass::spawn, report);
}

}  // namespace skua::pmix
