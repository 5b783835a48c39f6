#include "pmix/client/job.hpp"

#include <sched.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "mpi/base/bundle.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "pmix/client/bulletin.hpp"
#include "pmix/client/host_map.hpp"
#include "pmix/client/library.hpp"
#include "pmix/client/origin.hpp"
#include "pmix/client/own_launcher.hpp"
#include "pmix/client/rank_status.hpp"

// They are there if the program is built with a sanitizer.
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();

namespace skua::pmix {
namespace {

constexpr unsigned seconds_for_launcher_to_act = 5;

struct Client {
  // A real lock, because sessions may start on any thread at any thread level.
  std::mutex mutex;
  std::optional<Job> job;
  // Set while connected to a launcher.
  std::optional<pmix_proc_t> self;
  // Only mpirun gives one.
  std::optional<HostMap> hosts;
};

// Never destroyed, so exit handlers may still call MPI.
Client& client() {
  static Client* const instance = new Client;
  return *instance;
}

struct ReleaseValue {
  void operator()(pmix_value_t* value) const { PMIX_VALUE_RELEASE(value); }
};
using Value = std::unique_ptr<pmix_value_t, ReleaseValue>;

pmix_info_t flag(const char* key) {
  pmix_info_t info{};
  const bool set = true;
  PMIx_Info_load(&info, key, &set, PMIX_BOOL);
  return info;
}

// Null if the launcher has not given the value. Never waits for one.
Value find_value(pmix_rank_t rank, const char* key, pmix_data_type_t type) {
  const pmix_proc_t owner = process_name(client().self->nspace, rank);
  const pmix_info_t optional = flag(PMIX_OPTIONAL);
  pmix_value_t* found = nullptr;
  if (PMIx_Get(&owner, key, &optional, 1, &found) != PMIX_SUCCESS) return nullptr;
  Value value(found);
  return value->type == type ? std::move(value) : nullptr;
}

int number_or(int fallback, pmix_rank_t rank, const char* key) {
  const Value value = find_value(rank, key, PMIX_UINT32);
  return value ? static_cast<int>(value->data.uint32) : fallback;
}

Job launched_job(const pmix_proc_t& self) {
  const std::string_view job_namespace = self.nspace;
  Job job{.name = std::string(public_name(job_namespace)),
          .rank = static_cast<int>(self.rank),
          .size = number_or(0, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)};
  const Value peers = find_value(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING);
  if (job.size == 0 || !peers)
    fail(ErrorClass::other, "the launcher does not tell the job's size and layout");
  for (const std::string& peer : split(peers->data.string, ",")) {
    job.local_ranks.push_back(static_cast<int>(parse_integer("a local rank", peer, 0, job.size - 1)));
  }
  std::ranges::sort(job.local_ranks);
  if (const Value hosts = find_value(PMIX_RANK_WILDCARD, host_map_key, PMIX_BYTE_OBJECT))
    client().hosts.emplace(*bytes_in(*hosts));
  job.universe_size = number_or(job.size, PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE);
  job.app_number = number_or(0, self.rank, PMIX_APPNUM);
  job.is_from_mpirun = job.name != job_namespace;
  return job;
}

Job singleton_job() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return {.name = "skua-" + random_token(),
          .local_ranks = {0},
          .universe_size = std::max(CPU_COUNT(&allowed), 1)};
}

void count_return(const Job& job) {
  static RankStatus* const status = RankStatus::open_own(job.name);
  if (status != nullptr) ++status->returns;
}

void connect() {
  // PMIx's thread inherits the mask, and so never takes a signal meant for the program.
  const BlockedSignals blocked;
  if (client().job) count_return(*client().job);
  pmix_proc_t self{};
  // PMIx leaks a string when it starts again, and LeakSanitizer's short stack does not show whose it is.
  if (__lsan_disable != nullptr) __lsan_disable();
  const pmix_status_t status = PMIx_Init(&self, nullptr, 0);
  if (__lsan_enable != nullptr) __lsan_enable();
  check(status, "cannot reach the launcher that PMIX_NAMESPACE speaks of");
  client().self = self;
}

// PMIx takes a server's address only from the environment, where other programs must not find it later.
class [[nodiscard]] BorrowedVariables {
 public:
  explicit BorrowedVariables(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const std::string name = entry.substr(0, entry.find('='));
      before_[name] = environment_value(name);
      setenv(name.c_str(), entry.c_str() + name.size() + 1, 1);
    }
  }
  ~BorrowedVariables() {
    for (const auto& [name, value] : before_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  BorrowedVariables(const BorrowedVariables&) = delete;
  BorrowedVariables& operator=(const BorrowedVariables&) = delete;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

// Into a launcher's pipe, stdio would hold lines back and lose them when the job is ended.
void flush_output_by_line() {
  struct stat output{};
  const bool buffer_chosen = __fbufsize(stdout) == 1;
  if (!buffer_chosen && fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode)) {
    std::fflush(stdout);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
  }
}

// Most likely a rank has died. The launcher knows which and why, and is about to end this one.
void check_patiently(pmix_status_t status, std::string_view action) {
  if (status != PMIX_SUCCESS) sleep(seconds_for_launcher_to_act);
  check(status, action);
}

void commit(pmix_scope_t scope, const char* key, std::string bytes) {
  pmix_value_t value = value_for(bytes);
  check(PMIx_Put(scope, key, &value), "cannot publish this rank's address");
  check(PMIx_Commit(), "cannot publish this rank's address");
}

// When a script's program hangs up, PMIx takes its rank for lost and releases those that wait for the
// next one. They all come back, but not for ever, since the loss may be real.
void fence(const std::vector<pmix_proc_t>& members, bool spreads) {
  constexpr int seconds_of_patience = 30;
  InfoList settings;
  if (spreads) settings.add(PMIX_COLLECT_DATA, &spreads, PMIX_BOOL);
  const auto meet = [&] {
    return PMIx_Fence(members.data(), members.size(), settings.data(), settings.size());
  };
  pmix_status_t status = meet();
  if (status == PMIX_ERR_PARTIAL_SUCCESS) settings.add(PMIX_TIMEOUT, &seconds_of_patience, PMIX_INT);
  while (status == PMIX_ERR_PARTIAL_SUCCESS) status = meet();
  check_patiently(status, "cannot meet the other ranks");
}

// mpirun's PMIx server completes this by itself.
void meet_on_node(const std::vector<int>& ranks) {
  std::vector<pmix_proc_t> members;
  members.reserve(ranks.size());
  for (const int rank : ranks) members.push_back(process_name(client().self->nspace, rank));
  fence(members, false);
}

void print_reason(const std::string& reason) {
  if (!reason.empty()) std::fprintf(stderr, "Skua MPI: %s\n", reason.c_str());
}

// True if the launcher has taken over the telling of `reason`.
bool ask_launcher_to_abort(int status, const std::string& reason) {
  try {
    if (!client().self && started_as_rank()) connect();
  } catch (const Error&) {
    return false;
  }
  if (!client().self) return false;
  const bool is_mpirun = std::string_view(client().self->nspace).find(secret_mark) != std::string_view::npos;
  if (is_mpirun) return PMIx_Abort(status, reason.c_str(), nullptr, 0) == PMIX_SUCCESS;
  // Other launchers may not show the reason, and may end this process before PMIx_Abort returns.
  print_reason(reason);
  PMIx_Abort(status, "", nullptr, 0);
  return true;
}

}  // namespace

const Job& join() {
  Client& state = client();
  const std::lock_guard lock(state.mutex);
  if (!state.self && started_as_rank()) {
    connect();
    flush_output_by_line();
  }
  if (!state.job) state.job = state.self ? launched_job(*state.self) : singleton_job();
  return *state.job;
}

std::string host_of(int rank) {
  if (client().hosts) return client().hosts->host_of(rank);
  const Value name = client().self ? find_value(rank, PMIX_HOSTNAME, PMIX_STRING) : nullptr;
  if (name) return name->data.string;
  if (!std::ranges::binary_search(client().job->local_ranks, rank))
    fail(ErrorClass::other, "the launcher does not tell where rank ", rank, " runs");
  std::array<char, HOST_NAME_MAX + 1> own{};
  gethostname(own.data(), own.size() - 1);
  return own.data();
}

void post(const char* key, std::string bytes) { commit(PMIX_GLOBAL, key, std::move(bytes)); }

void barrier(bool spreads) { fence({}, spreads); }

std::string fetch(int rank, const char* key) {
  const pmix_proc_t owner = process_name(client().self->nspace, rank);
  pmix_value_t* found = nullptr;
  check_patiently(PMIx_Get(&owner, key, nullptr, 0, &found), concat("cannot get the address of rank ", rank));
  return bytes_in(*Value(found)).value_or("");
}

// Under mpirun each fetch is a question to the one server of the node. So where there would be many, the
// first rank fetches for all.
std::vector<std::string> fetch_from_node(const char* key) {
  constexpr std::size_t most_who_fetch_for_themselves = 4;
  const Job& job = join();
  const int first = job.local_ranks.front();
  const bool is_relayed = job.is_from_mpirun && job.local_ranks.size() > most_who_fetch_for_themselves;
  std::vector<std::string> posts;
  if (!is_relayed || job.rank == first) {
    for (const int rank : job.local_ranks) posts.push_back(rank == job.rank ? "" : fetch(rank, key));
  }
  if (!is_relayed) return posts;
  const std::string relay_key = concat(key, ".node");
  if (job.rank == first) {
    posts.front() = fetch(first, key);
    commit(PMIX_LOCAL, relay_key.c_str(), bundle(posts));
  }
  meet_on_node(job.local_ranks);
  return job.rank == first ? posts : unbundle(fetch(first, relay_key.c_str()));
}

bool has_posted(const char* key) {
  const pmix_info_t immediate = flag(PMIX_IMMEDIATE);
  pmix_value_t* found = nullptr;
  return PMIx_Get(&*client().self, key, &immediate, 1, &found) == PMIX_SUCCESS && Value(found);
}

bool has_launcher() {
  const std::lock_guard lock(client().mutex);
  return client().self.has_value();
}

void require_launcher() {
  const std::lock_guard lock(client().mutex);
  if (client().self) return;
  const BorrowedVariables contact(contact_own_launcher());
  connect();
}

void leave() {
  Client& state = client();
  const std::lock_guard lock(state.mutex);
  if (!state.self) return;
  state.self.reset();
  stop_following_bulletin();
  check(PMIx_Finalize(nullptr, 0), "cannot take leave of the launcher");
}

void abort_job(int status, std::string_view reason) {
  std::fflush(stdout);
  const std::string text(trim(reason));
  if (!ask_launcher_to_abort(status, text)) print_reason(text);
  dismiss_own_launcher();
  _exit(exit_status_for(status));
}

}  // namespace skua::pmix
