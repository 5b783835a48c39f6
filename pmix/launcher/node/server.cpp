#include "pmix/launcher/node/server.hpp"

#include <pmix_server.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "mpi/base/process.hpp"
#include "pmix/client/host_map.hpp"
#include "pmix/client/library.hpp"

namespace skua::launcher {
namespace {

using pmix::check;
using pmix::InfoList;

EventLoop* news_loop = nullptr;
RankListener* news_listener = nullptr;

// PMIx keeps a pointer for each rank. Ours is its job's number, which cannot dangle.
int job_number(void* tag) { return static_cast<int>(reinterpret_cast<std::intptr_t>(tag)); }

pmix_status_t tell(Message news) {
  news_loop->post([news = std::move(news)] { news_listener->tell_head(news); });
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t ask(Message question, Reply reply) {
  news_loop->post([question = std::move(question), reply = std::move(reply)] {
    news_listener->ask_head(question, reply);
  });
  return PMIX_SUCCESS;
}

// For an answer that is only a status.
Reply reply_to(pmix_op_cbfunc_t done, void* context) {
  return [done, context](const Answer& answer) { done(answer.status, context); };
}

// PMIx reads the data later, on its own thread.
Reply reply_to(pmix_modex_cbfunc_t done, void* context) {
  return [done, context](const Answer& answer) {
    auto* const data = new std::string(answer.data);
    done(
        answer.status, data->empty() ? nullptr : data->data(), data->size(), context,
        [](void* kept) { delete static_cast<std::string*>(kept); }, data);
  };
}

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

const pmix_value_t* value_among(const pmix_info_t* infos, std::size_t count, std::string_view key,
                                pmix_data_type_t type) {
  for (const pmix_info_t& info : std::span(infos, count)) {
    if (info.key == key && info.value.type == type) return &info.value;
  }
  return nullptr;
}

// A flag without a value counts as set.
bool is_set_among(const pmix_info_t* infos, std::size_t count, std::string_view key) {
  const pmix_value_t* flag = value_among(infos, count, key, PMIX_BOOL);
  return flag != nullptr ? flag->data.flag : value_among(infos, count, key, PMIX_UNDEF) != nullptr;
}

std::string text_among(const pmix_info_t* infos, std::size_t count, std::string_view key) {
  const pmix_value_t* value = value_among(infos, count, key, PMIX_STRING);
  return value != nullptr ? text_of(value->data.string) : "";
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
  Spawn request{.report_key = text_among(infos, info_count, pmix::spawn_report_key)};
  for (const pmix_app_t& app : std::span(apps, app_count)) request.apps.push_back(read_app(app));
  return ask(request, [done, context](const Answer& answer) {
    // The true name holds a secret, and the parent's PMIx would keep a record of each for good.
    pmix_nspace_t name = "skua-spawned";
    done(answer.status, name, context);
  });
}

pmix_status_t publish(const pmix_proc_t* /*client*/, const pmix_info_t* infos, std::size_t count,
                      pmix_op_cbfunc_t done, void* context) {
  Publish names;
  for (const pmix_info_t& info : std::span(infos, count)) {
    const bool is_directive = std::string_view(info.key).starts_with("pmix");
    if (is_directive) continue;
    const std::optional<std::string> value = pmix::bytes_in(info.value);
    if (!value) return PMIX_ERR_NOT_SUPPORTED;
    names.values[info.key] = *value;
  }
  return ask(names, reply_to(done, context));
}

pmix_status_t look_up(const pmix_proc_t* /*client*/, char** keys, const pmix_info_t* /*infos*/,
                      std::size_t /*count*/, pmix_lookup_cbfunc_t done, void* context) {
  if (keys == nullptr || keys[0] == nullptr || keys[1] != nullptr) return PMIX_ERR_NOT_SUPPORTED;
  return ask(LookUp{keys[0]}, [key = std::string(keys[0]), done, context](Answer answer) {
    pmix_pdata_t found{.value = pmix::value_for(answer.data)};
    key.copy(found.key, PMIX_MAX_KEYLEN);
    done(answer.status, &found, answer.status == PMIX_SUCCESS ? 1 : 0, context);
  });
}

pmix_status_t unpublish(const pmix_proc_t* /*client*/, char** keys, const pmix_info_t* /*infos*/,
                        std::size_t /*count*/, pmix_op_cbfunc_t done, void* context) {
  Unpublish names;
  for (; keys != nullptr && *keys != nullptr; ++keys) names.keys.emplace_back(*keys);
  return ask(names, reply_to(done, context));
}

pmix_status_t fence(const pmix_proc_t* members, std::size_t member_count, const pmix_info_t* infos,
                    std::size_t info_count, char* data, std::size_t bytes, pmix_modex_cbfunc_t done,
                    void* context) {
  Fence arrival{.data = {data, bytes}};
  std::free(data);
  const std::string name = members[0].nspace;
  for (const pmix_proc_t& member : std::span(members, member_count)) {
    if (member.nspace != name) return PMIX_ERR_NOT_SUPPORTED;
    if (member.rank != PMIX_RANK_WILDCARD) arrival.ranks.push_back(static_cast<int>(member.rank));
  }
  if (arrival.ranks.size() < member_count) arrival.ranks.clear();
  std::ranges::sort(arrival.ranks);
  // Even without collection PMIx gives a few bytes, which would add up over the hosts.
  if (!is_set_among(infos, info_count, PMIX_COLLECT_DATA)) arrival.data.clear();
  if (const pmix_value_t* local = value_among(infos, info_count, PMIX_LOCAL_COLLECTIVE_STATUS, PMIX_STATUS))
    arrival.status = local->data.status;
  news_loop->post([=] { news_listener->fence(name, arrival, reply_to(done, context)); });
  return PMIX_SUCCESS;
}

pmix_status_t fetch(const pmix_proc_t* owner, const pmix_info_t* infos, std::size_t count,
                    pmix_modex_cbfunc_t done, void* context) {
  Fetch wanted{.rank = static_cast<int>(owner->rank), .key = text_among(infos, count, PMIX_REQUIRED_KEY)};
  if (const pmix_value_t* limit = value_among(infos, count, PMIX_TIMEOUT, PMIX_INT))
    wanted.seconds = limit->data.integer;
  // No rank commits these, so waiting would be in vain.
  if (wanted.key.starts_with("pmix")) return PMIX_ERR_NOT_FOUND;
  news_loop->post([=, name = std::string(owner->nspace)] {
    news_listener->fetch(name, wanted, reply_to(done, context));
  });
  return PMIX_SUCCESS;
}

// PMIx calls these on its own thread. It completes a fence among this host's ranks by itself.
pmix_server_module_t server_callbacks() {
  pmix_server_module_t callbacks{};
  callbacks.client_connected = [](const pmix_proc_t* client, void* job, pmix_op_cbfunc_t, void*) {
    news_loop->post(
        [job, rank = static_cast<int>(client->rank)] { news_listener->joined(job_number(job), rank); });
    return PMIX_OPERATION_SUCCEEDED;
  };
  callbacks.client_finalized = [](const pmix_proc_t* client, void* job, pmix_op_cbfunc_t, void*) {
    return tell(RankLeft{job_number(job), static_cast<int>(client->rank)});
  };
  callbacks.abort = [](const pmix_proc_t* client, void* job, int code, const char* message, pmix_proc_t*,
                       std::size_t, pmix_op_cbfunc_t done, void* context) {
    tell(RankAborted{job_number(job), static_cast<int>(client->rank), code, text_of(message)});
    if (done != nullptr) done(PMIX_SUCCESS, context);
    return PMIX_SUCCESS;
  };
  callbacks.fence_nb = fence;
  callbacks.direct_modex = fetch;
  callbacks.spawn = spawn;
  callbacks.publish = publish;
  callbacks.lookup = look_up;
  callbacks.unpublish = unpublish;
  return callbacks;
}

void describe_rank(InfoList& job, const Layout& layout, int rank, std::uint16_t local_rank) {
  const auto number = static_cast<pmix_rank_t>(rank);
  InfoList facts;
  facts.add(PMIX_RANK, &number, PMIX_PROC_RANK);
  facts.add(PMIX_LOCAL_RANK, &local_rank, PMIX_UINT16);
  facts.add(PMIX_NODE_RANK, &local_rank, PMIX_UINT16);
  facts.add(PMIX_NODEID, layout.host_of_rank[rank]);
  facts.add(PMIX_APPNUM, layout.app_of(rank));
  job.add(PMIX_PROC_DATA, facts);
}

// PMIx copies all of this into each rank, and takes 2 KiB for every rank that it is told of.
void describe_job(InfoList& job, const Layout& layout, int host, const std::vector<int>& local_ranks) {
  job.add(PMIX_JOB_SIZE, layout.size());
  job.add(PMIX_UNIV_SIZE, layout.universe_size);
  job.add(PMIX_MAX_PROCS, layout.universe_size);
  job.add(PMIX_JOB_NUM_APPS, layout.app_ends.size());
  job.add(PMIX_NUM_NODES, layout.host_names.size());
  std::string hosts = pmix::HostMap::encode(layout.host_names, layout.host_of_rank);
  const pmix_byte_object_t hosts_object{hosts.data(), hosts.size()};
  job.add(pmix::host_map_key, &hosts_object, PMIX_BYTE_OBJECT);

  // PMIx derives the node's ranks from these two.
  const auto add_map = [&](const char* key, auto generate, const std::string& list) {
    char* map = nullptr;
    check(generate(list.c_str(), &map), key);
    job.add(key, map, PMIX_REGEX);
    std::free(map);
  };
  std::string ranks;
  for (const int rank : local_ranks) ranks += concat(ranks.empty() ? "" : ",", rank);
  add_map(PMIX_NODE_MAP, PMIx_generate_regex, layout.host_names.at(host));
  add_map(PMIX_PROC_MAP, PMIx_generate_ppn, ranks);
  for (std::uint16_t local_rank = 0; const int rank : local_ranks)
    describe_rank(job, layout, rank, local_rank++);
  // PMIx 4.2.2 turns every client away if it knows nothing of the job's last rank.
  const int last = layout.size() - 1;
  if (local_ranks.back() == last) return;
  describe_rank(job, layout, last, std::ranges::count(layout.host_of_rank, layout.host_of_rank[last]) - 1);
}

}  // namespace

void start_pmix_server(const Topology& topology, const std::string& host_name) {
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
  check(PMIx_Info_load(&settings[1], PMIX_HOSTNAME, host_name.c_str(), PMIX_STRING), PMIX_HOSTNAME);

  static pmix_server_module_t callbacks = server_callbacks();
  const BlockedSignals blocked;
  check(PMIx_server_init(&callbacks, settings.data(), settings.size()), "cannot start the PMIx server");
  PMIx_Value_destruct(&settings[1].value);
}

void pass_news_to(EventLoop& loop, RankListener& listener) {
  news_loop = &loop;
  news_listener = &listener;
}

std::string new_job_name() { return concat("skua-", random_token(), pmix::secret_mark, random_token()); }

ServedJob::ServedJob(const PrepareJob& job, int host) : namespace_(job.name) {
  void* const tag = reinterpret_cast<void*>(static_cast<std::intptr_t>(job.job));
  std::vector<int> local_ranks;
  for (int rank = 0; rank < job.layout.size(); ++rank) {
    if (job.layout.host_of_rank[rank] == host) local_ranks.push_back(rank);
  }
  // PMIx numbers them in 16 bits.
  if (local_ranks.size() > UINT16_MAX) fail(ErrorClass::arg, "a host runs at most ", UINT16_MAX, " ranks");
  InfoList facts;
  describe_job(facts, job.layout, host, local_ranks);
  check(PMIx_server_register_nspace(pmix::process_name(namespace_, 0).nspace,
                                    static_cast<int>(local_ranks.size()), facts.data(), facts.size(), nullptr,
                                    nullptr),
        "cannot register the job");
  for (const int rank : local_ranks) {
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

void ServedJob::read_commits(int rank, Reply reply) const {
  const pmix_proc_t owner = pmix::process_name(namespace_, rank);
  const auto pass_on = [](pmix_status_t status, char* data, std::size_t bytes, void* context) {
    const std::unique_ptr<Reply> waiting(static_cast<Reply*>(context));
    news_loop->post([reply = *waiting, answer = Answer{status, {data, bytes}}] { reply(answer); });
  };
  check(PMIx_server_dmodex_request(&owner, pass_on, new Reply(std::move(reply))),
        "cannot read a rank's data");
}

ServedJob::~ServedJob() {
  PMIx_server_deregister_nspace(
      pmix::process_name(namespace_, 0).nspace, [](pmix_status_t, void*) {}, nullptr);
}

}  // namespace skua::launcher
