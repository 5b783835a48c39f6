#include "pmix/launcher/server.hpp"

#include <pmix_server.h>
#include <unistd.h>

#include <array>

#include "mpi/base/process.hpp"
#include "pmix/client/library.hpp"

namespace skua::launcher {
namespace {

using pmix::check;

// Keys and values, as PMIx takes them.
class InfoList {
 public:
  InfoList() = default;
  InfoList(const InfoList&) = delete;
  InfoList& operator=(const InfoList&) = delete;
  ~InfoList() {
    for (pmix_info_t& info : infos_) PMIx_Value_destruct(&info.value);
  }

  void add(const char* key, const void* value, pmix_data_type_t type) {
    check(PMIx_Info_load(&infos_.emplace_back(), key, value, type), key);
  }
  void add(const char* key, const std::string& text) { add(key, text.c_str(), PMIX_STRING); }
  void add(const char* key, std::uint32_t number) { add(key, &number, PMIX_UINT32); }
  void add(const char* key, InfoList& nested) {
    const pmix_data_array_t array{PMIX_INFO, nested.size(), nested.data()};
    add(key, &array, PMIX_DATA_ARRAY);
  }

  pmix_info_t* data() { return infos_.data(); }
  std::size_t size() const { return infos_.size(); }

 private:
  std::vector<pmix_info_t> infos_;
};

pmix_status_t tell(void* job, std::function<void(RankListener&)> news) {
  static_cast<ServedJob*>(job)->tell(std::move(news));
  return PMIX_OPERATION_SUCCEEDED;
}

// PMIx calls these on its own thread. It completes fences by itself while all ranks are on one node.
pmix_server_module_t server_callbacks() {
  pmix_server_module_t callbacks{};
  callbacks.client_connected = [](const pmix_proc_t* client, void* job, pmix_op_cbfunc_t, void*) {
    return tell(job, [rank = client->rank](RankListener& listener) { listener.rank_joined(rank); });
  };
  callbacks.client_finalized = [](const pmix_proc_t* client, void* job, pmix_op_cbfunc_t, void*) {
    return tell(job, [rank = client->rank](RankListener& listener) { listener.rank_left(rank); });
  };
  callbacks.abort = [](const pmix_proc_t* client, void* job, int code, const char* message, pmix_proc_t*,
                       std::size_t, pmix_op_cbfunc_t done, void* context) {
    tell(job, [rank = client->rank, code, reason = std::string(message != nullptr ? message : "")](
                  RankListener& listener) { listener.rank_aborted(rank, code, reason); });
    if (done != nullptr) done(PMIX_SUCCESS, context);
    return PMIX_SUCCESS;
  };
  return callbacks;
}

void describe_rank(InfoList& job, pmix_rank_t rank, int app_number) {
  const auto local_rank = static_cast<std::uint16_t>(rank);
  InfoList facts;
  facts.add(PMIX_RANK, &rank, PMIX_PROC_RANK);
  facts.add(PMIX_LOCAL_RANK, &local_rank, PMIX_UINT16);
  facts.add(PMIX_NODE_RANK, &local_rank, PMIX_UINT16);
  facts.add(PMIX_APPNUM, app_number);
  job.add(PMIX_PROC_DATA, facts);
}

void describe_job(InfoList& job, const JobPlan& plan) {
  const auto size = static_cast<std::uint32_t>(plan.ranks.size());
  std::string all_ranks = "0";
  for (std::uint32_t rank = 1; rank < size; ++rank) all_ranks += concat(',', rank);
  job.add(PMIX_JOB_SIZE, size);
  job.add(PMIX_UNIV_SIZE, plan.universe_size);
  job.add(PMIX_MAX_PROCS, plan.universe_size);
  job.add(PMIX_JOB_NUM_APPS, plan.apps.size());

  // PMIx derives each node's ranks from these two.
  const auto add_map = [&](const char* key, auto generate, const std::string& list) {
    char* map = nullptr;
    check(generate(list.c_str(), &map), key);
    job.add(key, map, PMIX_REGEX);
    std::free(map);
  };
  add_map(PMIX_NODE_MAP, PMIx_generate_regex, this_host_name());
  add_map(PMIX_PROC_MAP, PMIx_generate_ppn, all_ranks);
  for (std::uint32_t rank = 0; rank < size; ++rank) describe_rank(job, rank, plan.ranks[rank].app_number);
}

}  // namespace

void start_pmix_server(const Topology& topology) {
  // The other stores make files and take longer to set up than they save. The other security modules look
  // for daemons.
  setenv("PMIX_MCA_gds", "hash", 1);
  setenv("PMIX_MCA_psec", "native", 1);

  // Given no topology, PMIx would load its own. It keeps the pointer, where add() would make a copy.
  static char source[] = "hwloc";
  static pmix_topology_t shared{source, topology.handle()};
  std::array<pmix_info_t, 2> settings{};
  std::string_view(PMIX_TOPOLOGY2).copy(settings[0].key, PMIX_MAX_KEYLEN);
  settings[0].value.type = PMIX_TOPO;
  settings[0].value.data.topo = &shared;
  check(PMIx_Info_load(&settings[1], PMIX_HOSTNAME, this_host_name().c_str(), PMIX_STRING), PMIX_HOSTNAME);

  static pmix_server_module_t callbacks = server_callbacks();
  const BlockedSignals blocked;
  check(PMIx_server_init(&callbacks, settings.data(), settings.size()), "cannot start the PMIx server");
  PMIx_Value_destruct(&settings[1].value);
}

ServedJob::ServedJob(const JobPlan& plan, EventLoop& loop, RankListener& listener)
    : namespace_(concat("skua-", random_token(), pmix::secret_mark, random_token())),
      loop_(loop),
      listener_(listener) {
  InfoList job;
  describe_job(job, plan);
  const int size = static_cast<int>(plan.ranks.size());
  check(PMIx_server_register_nspace(pmix::process_name(namespace_, 0).nspace, size, job.data(), job.size(),
                                    nullptr, nullptr),
        "cannot register the job");
  for (int rank = 0; rank < size; ++rank) {
    const pmix_proc_t client = pmix::process_name(namespace_, rank);
    check(PMIx_server_register_client(&client, geteuid(), getegid(), this, nullptr, nullptr),
          "cannot register a rank");
  }
}

Environment ServedJob::contact_variables(int rank) const {
  const pmix_proc_t client = pmix::process_name(namespace_, rank);
  char** entries = nullptr;
  check(PMIx_server_setup_fork(&client, &entries), "cannot prepare a rank");
  Environment variables = parse_environment(entries);
  PMIX_ARGV_FREE(entries);
  return variables;
}

void ServedJob::tell(std::function<void(RankListener&)> news) {
  loop_.post([this, news = std::move(news)] { news(listener_); });
}

}  // namespace skua::launcher
