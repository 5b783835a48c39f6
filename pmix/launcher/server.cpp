#include "pmix/launcher/server.hpp"

#include <pmix_server.h>
#include <unistd.h>

#include <array>
#include <span>

#include "mpi/base/process.hpp"
#include "pmix/client/library.hpp"

namespace skua::launcher {
namespace {

using pmix::check;
using pmix::InfoList;

EventLoop* news_loop = nullptr;
RankListener* news_listener = nullptr;

// PMIx keeps a pointer for each rank. Ours is its job's number, which cannot dangle.
int job_number(void* tag) { return static_cast<int>(reinterpret_cast<std::intptr_t>(tag)); }

pmix_status_t tell(Task news) {
  news_loop->post(std::move(news));
  return PMIX_OPERATION_SUCCEEDED;
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::string text_among(const pmix_info_t* infos, std::size_t count, std::string_view key) {
  for (const pmix_info_t& info : std::span(infos, count)) {
    if (info.key == key && info.value.type == PMIX_STRING) return text_of(info.value.data.string);
  }
  return "";
}

AppRequest read_app(const pmix_app_t& app) {
  AppRequest request{.command = {text_of(app.cmd)},
                     .rank_count = app.maxprocs,
                     .environment = parse_environment(app.env),
                     .folder = text_of(app.cwd),
                     .spawn_hosts = text_among(app.info, app.ninfo, PMIX_HOST),
                     .spawn_hostfile = text_among(app.info, app.ninfo, PMIX_HOSTFILE)};
  if (app.argv == nullptr || app.argv[0] == nullptr) return request;
  for (char** word = app.argv + 1; *word != nullptr; ++word) request.command.emplace_back(*word);
  return request;
}

pmix_status_t spawn(const pmix_proc_t* /*parent*/, const pmix_info_t* infos, std::size_t info_count,
                    const pmix_app_t* apps, std::size_t app_count, pmix_spawn_cbfunc_t done, void* context) {
  SpawnRequest request{.report_key = text_among(infos, info_count, pmix::spawn_report_key)};
  for (const pmix_app_t& app : std::span(apps, app_count)) request.apps.push_back(read_app(app));
  tell([request = std::move(request), done, context] {
    // The true name holds a secret, and the parent's PMIx would keep a record of each for good.
    pmix_nspace_t name = "skua-spawned";
    done(news_listener->spawn(request) ? PMIX_SUCCESS : PMIX_ERR_JOB_FAILED_TO_LAUNCH, name, context);
  });
  return PMIX_SUCCESS;
}

pmix_status_t publish(const pmix_proc_t* /*client*/, const pmix_info_t* infos, std::size_t count,
                      pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  for (const pmix_info_t& info : std::span(infos, count)) {
    const bool is_directive = std::string_view(info.key).starts_with("pmix");
    if (is_directive) continue;
    if (info.value.type != PMIX_STRING) return PMIX_ERR_NOT_SUPPORTED;
    if (!published_names().add(info.key, text_of(info.value.data.string))) return PMIX_ERR_DUPLICATE_KEY;
  }
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t look_up(const pmix_proc_t* /*client*/, char** keys, const pmix_info_t* /*infos*/,
                      std::size_t /*count*/, pmix_lookup_cbfunc_t done, void* context) {
  if (keys == nullptr || keys[0] == nullptr || keys[1] != nullptr) return PMIX_ERR_NOT_SUPPORTED;
  std::optional<std::string> value = published_names().find(keys[0]);
  if (!value) return PMIX_ERR_NOT_FOUND;
  pmix_pdata_t found{.value = {.type = PMIX_STRING, .data = {.string = value->data()}}};
  std::string_view(keys[0]).copy(found.key, PMIX_MAX_KEYLEN);
  done(PMIX_SUCCESS, &found, 1, context);
  return PMIX_SUCCESS;
}

pmix_status_t unpublish(const pmix_proc_t* /*client*/, char** keys, const pmix_info_t* /*infos*/,
                        std::size_t /*count*/, pmix_op_cbfunc_t /*done*/, void* /*context*/) {
  for (; keys != nullptr && *keys != nullptr; ++keys) {
    if (!published_names().remove(*keys)) return PMIX_ERR_NOT_FOUND;
  }
  return PMIX_OPERATION_SUCCEEDED;
}

// PMIx calls these on its own thread. It completes fences by itself while all ranks are on one node.
pmix_server_module_t server_callbacks() {
  pmix_server_module_t callbacks{};
  callbacks.client_connected = [](const pmix_proc_t* client, void* job, pmix_op_cbfunc_t, void*) {
    return tell([job, rank = client->rank] { news_listener->rank_joined(job_number(job), rank); });
  };
  callbacks.client_finalized = [](const pmix_proc_t* client, void* job, pmix_op_cbfunc_t, void*) {
    return tell([job, rank = client->rank] { news_listener->rank_left(job_number(job), rank); });
  };
  callbacks.abort = [](const pmix_proc_t* client, void* job, int code, const char* message, pmix_proc_t*,
                       std::size_t, pmix_op_cbfunc_t done, void* context) {
    tell([job, rank = client->rank, code, reason = text_of(message)] {
      news_listener->rank_aborted(job_number(job), rank, code, reason);
    });
    if (done != nullptr) done(PMIX_SUCCESS, context);
    return PMIX_SUCCESS;
  };
  callbacks.spawn = spawn;
  callbacks.publish = publish;
  callbacks.lookup = look_up;
  callbacks.unpublish = unpublish;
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

void pass_news_to(EventLoop& loop, RankListener& listener) {
  news_loop = &loop;
  news_listener = &listener;
}

NameTable& published_names() {
  static NameTable names;
  return names;
}

ServedJob::ServedJob(int number, const JobPlan& plan)
    : namespace_(concat("skua-", random_token(), pmix::secret_mark, random_token())) {
  void* const tag = reinterpret_cast<void*>(static_cast<std::intptr_t>(number));
  InfoList job;
  describe_job(job, plan);
  const int size = static_cast<int>(plan.ranks.size());
  check(PMIx_server_register_nspace(pmix::process_name(namespace_, 0).nspace, size, job.data(), job.size(),
                                    nullptr, nullptr),
        "cannot register the job");
  for (int rank = 0; rank < size; ++rank) {
    const pmix_proc_t client = pmix::process_name(namespace_, rank);
    check(PMIx_server_register_client(&client, geteuid(), getegid(), tag, nullptr, nullptr),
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

ServedJob::~ServedJob() {
  PMIx_server_deregister_nspace(
      pmix::process_name(namespace_, 0).nspace, [](pmix_status_t, void*) {}, nullptr);
}

}  // namespace skua::launcher
