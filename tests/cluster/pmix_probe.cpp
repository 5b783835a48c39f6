// A rank that asks its PMIx server directly. Its arguments are steps, and "2:put=x" is for rank 2 alone.

#include <unistd.h>

#include <cstdio>
#include <span>

#include "mpi/base/parsing.hpp"
#include "mpi/base/process.hpp"
#include "pmix/client/library.hpp"

namespace {

using namespace skua;
using pmix::check;

pmix_proc_t self{};

// The value, or else the name of the error.
std::string get(pmix_rank_t rank, const char* key, const char* flag = nullptr) {
  const pmix_proc_t owner = pmix::process_name(self.nspace, rank);
  const bool set = true;
  pmix::InfoList options;
  if (flag != nullptr) options.add(flag, &set, PMIX_BOOL);
  pmix_value_t* value = nullptr;
  const pmix_status_t status = PMIx_Get(&owner, key, options.data(), options.size(), &value);
  if (status != PMIX_SUCCESS) return PMIx_Error_string(status);
  std::string text = value->type == PMIX_STRING
                         ? value->data.string
                         : concat(value->type == PMIX_UINT16 ? value->data.uint16 : value->data.uint32);
  PMIX_VALUE_RELEASE(value);
  return text;
}

pmix_rank_t job_size() { return std::stoi(get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)); }

void print_of_all(const std::string& key, const char* flag) {
  std::string line = concat(self.rank, ':');
  for (pmix_rank_t rank = 0; rank < job_size(); ++rank) line += ' ' + get(rank, key.c_str(), flag);
  std::puts(line.c_str());
}

void put(const std::string& key) {
  std::string text = concat(key, self.rank);
  pmix_value_t value{.type = PMIX_STRING, .data = {.string = text.data()}};
  check(PMIx_Put(PMIX_GLOBAL, key.c_str(), &value), "put");
  check(PMIx_Commit(), "commit");
}

// Among all, or among the listed ranks if this is one.
void fence(const std::string& ranks, bool collect) {
  std::vector<pmix_proc_t> members;
  bool is_member = ranks.empty();
  for (const std::string& rank : split(ranks, ",")) {
    is_member |= members.emplace_back(pmix::process_name(self.nspace, std::stoi(rank))).rank == self.rank;
  }
  pmix::InfoList options;
  options.add(PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
  if (is_member) check(PMIx_Fence(members.data(), members.size(), options.data(), options.size()), "fence");
}

void use_name(const std::string& step, const std::string& key) {
  pmix::InfoList entry;
  entry.add(key.c_str(), concat("from ", self.rank));
  pmix_pdata_t found{};
  key.copy(found.key, PMIX_MAX_KEYLEN);
  const pmix_status_t status = step == "publish"  ? PMIx_Publish(entry.data(), entry.size())
                               : step == "lookup" ? PMIx_Lookup(&found, 1, nullptr, 0)
                                                  : PMIx_Unpublish(c_strings({key}).data(), nullptr, 0);
  std::puts(
      concat(step, ' ', found.value.type == PMIX_STRING ? found.value.data.string : PMIx_Error_string(status))
          .c_str());
  PMIx_Value_destruct(&found.value);
}

// Three ranks that print their hosts.
void spawn(const std::string& hosts) {
  const std::vector<std::string> command = {"sh", "-c", "echo child $PMIX_RANK on $PMIX_HOSTNAME"};
  std::vector<char*> arguments = c_strings(command);
  pmix::InfoList hints;
  if (!hosts.empty()) hints.add(PMIX_HOST, hosts);
  const pmix_app_t app{arguments[0], arguments.data(), nullptr, nullptr, 3, hints.data(), hints.size()};
  pmix_nspace_t name{};
  if (PMIx_Spawn(nullptr, 0, &app, 1, name) != PMIX_SUCCESS) std::puts("no children");
}

void take_step(const std::string& step, const std::string& value) {
  if (step == "put") put(value);
  if (step == "fence" || step == "collect") fence(value, step == "collect");
  if (step == "get") print_of_all(value, nullptr);
  if (step == "known") print_of_all(value, PMIX_IMMEDIATE);
  if (step == "publish" || step == "lookup" || step == "unpublish") use_name(step, value);
  if (step == "spawn") spawn(value);
  if (step == "peers") std::puts(concat(self.rank, ": ", get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS)).c_str());
  // NOLINTNEXTLINE(bugprone-command-processor): running a command is the point.
  if (step == "run" && std::system(value.c_str()) != 0) fail(ErrorClass::other, value, " has failed");
}

}  // namespace

int main(int count, char** arguments) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  check(PMIx_Init(&self, nullptr, 0), "init");
  for (const std::string word : std::span(arguments + 1, count - 1)) {
    const std::string step =
        word.starts_with(concat(self.rank, ':')) ? word.substr(word.find(':') + 1) : word;
    const std::size_t equals = step.find('=');
    take_step(step.substr(0, equals), equals == std::string::npos ? "" : step.substr(equals + 1));
  }
  check(PMIx_Finalize(nullptr, 0), "finalize");
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
