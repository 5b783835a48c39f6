// The other job in tests of dynamic processes. Its arguments are steps, which it takes between MPI_Init and
// MPI_Finalize. They concern its partner: the parent, or the job that it has met last. Words after "--" are
// the steps of the jobs that it spawns.

#include <dlfcn.h>
#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/accelerator/test_device.hpp"

namespace {

char* program = nullptr;
char** later_words = nullptr;
MPI_Comm partner = MPI_COMM_NULL;
char port[MPI_MAX_PORT_NAME];

int query(int (*function)(MPI_Comm, int*), MPI_Comm comm) {
  int number = 0;
  function(comm, &number);
  return number;
}

std::string attribute(int key) {
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, static_cast<void*>(&value), &found);
  return std::to_string(*value);
}

std::string loaded_networks() {
  const auto has = [](const char* library) { return dlopen(library, RTLD_NOW | RTLD_NOLOAD) != nullptr; };
  return std::string("[") + (has("libucp.so.0") ? "ucx" : "") + (has("libfabric.so.1") ? "ofi" : "") + "]";
}

int handled_signals() {
  int count = 0;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL) ++count;
  }
  return count;
}

std::string fact(const std::string& name) {
  if (name == "rank") return std::to_string(query(MPI_Comm_rank, MPI_COMM_WORLD));
  if (name == "size") return std::to_string(query(MPI_Comm_size, MPI_COMM_WORLD));
  if (name == "partners") return std::to_string(query(MPI_Comm_remote_size, partner));
  if (name == "app") return attribute(MPI_APPNUM);
  if (name == "universe") return attribute(MPI_UNIVERSE_SIZE);
  if (name == "pid") return std::to_string(getpid());
  if (name == "port") return port;
  if (name == "networks") return loaded_networks();
  if (name == "handlers") return std::to_string(handled_signals());
  if (name[0] == '$') return std::getenv(&name[1]) != nullptr ? std::getenv(&name[1]) : "(unset)";
  if (name == "words") {
    std::string words;
    for (char** word = later_words; *word != nullptr; ++word) words.append("<").append(*word).append(">");
    return words;
  }
  char text[MPI_MAX_INFO_VAL] = "(none)";
  int size = sizeof text;
  int found = 0;
  if (name == "parent") {
    MPI_Comm parent = MPI_COMM_NULL;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) MPI_Comm_get_name(parent, text, &size);
  } else {
    MPI_Info_get_string(MPI_INFO_ENV, name.c_str(), &size, text, &found);
  }
  return text;
}

void tell(const std::string& text) {
  for (int rank = 0; rank < query(MPI_Comm_remote_size, partner); ++rank) {
    MPI_Send(text.c_str(), static_cast<int>(text.size()) + 1, MPI_CHAR, rank, 0, partner);
  }
}

void merge_and_count() {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Intercomm_merge(partner, 1, &all);
  std::vector<int> ones(100'000, 1);
  MPI_Allreduce(MPI_IN_PLACE, ones.data(), static_cast<int>(ones.size()), MPI_INT, MPI_SUM, all);
  if (ones.back() != query(MPI_Comm_size, all)) MPI_Abort(all, 2);
  MPI_Comm_disconnect(&all);
}

// Leaves it to MPI_Comm_disconnect or MPI_Finalize to see the message off.
void send_and_forget(int count) {
  static const std::vector<int> sevens(count, 7);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(sevens.data(), count, MPI_INT, 0, 1, partner, &request);
  MPI_Request_free(&request);
}

// Sends each partner 200,000 equal bytes, from the kind of memory that SKUA_TEST_MEMORY names.
void send_filled(int byte) {
  using namespace skua::test_device;
  const std::vector<char> bytes(200'000, static_cast<char>(byte));
  void* memory = allocate(memory_for(0), bytes.size());
  upload(memory_for(0), memory, bytes.data(), bytes.size());
  for (int rank = 0; rank < query(MPI_Comm_remote_size, partner); ++rank) {
    MPI_Send(memory, static_cast<int>(bytes.size()), MPI_BYTE, rank, 0, partner);
  }
  release(memory_for(0), memory);
}

void take_step(const std::string& step, const std::string& value) {
  const int number = static_cast<int>(std::strtol(value.c_str(), nullptr, 10));
  if (step == "tell") {
    tell(fact(value));
  } else if (step == "print") {
    std::puts(fact(value).c_str());
    std::fflush(stdout);
  } else if (step == "spawn") {
    MPI_Comm_spawn(program, later_words, number, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &partner,
                   MPI_ERRCODES_IGNORE);
  } else if (step == "spawn-on") {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "host", value.c_str());
    MPI_Comm_spawn(program, later_words, 2, info, 0, MPI_COMM_WORLD, &partner, MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
  } else if (step == "parent") {
    MPI_Comm_get_parent(&partner);
  } else if (step == "open") {
    MPI_Open_port(MPI_INFO_NULL, port);
  } else if (step == "publish") {
    MPI_Publish_name(value.c_str(), MPI_INFO_NULL, port);
  } else if (step == "lookup") {
    MPI_Lookup_name(value.c_str(), MPI_INFO_NULL, port);
  } else if (step == "accept") {
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &partner);
  } else if (step == "connect") {
    MPI_Comm_connect(value.empty() ? port : value.c_str(), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &partner);
  } else if (step == "merge") {
    merge_and_count();
  } else if (step == "send") {
    send_and_forget(number);
  } else if (step == "fill") {
    send_filled(number);
  } else if (step == "barrier") {
    MPI_Barrier(partner);
  } else if (step == "disconnect") {
    MPI_Comm_disconnect(&partner);
  } else if (step == "free") {
    MPI_Comm_free(&partner);
  } else if (step == "await") {
    while (access(value.c_str(), F_OK) != 0) usleep(1000);
  } else if (step == "raise") {
    std::raise(number);
  } else if (step == "exit") {
    std::exit(number);
  } else {
    MPI_Abort(MPI_COMM_WORLD, step == "abort" ? number : 2);
  }
}

}  // namespace

int main(int count, char** words) {
  program = words[0];
  if (count == 2 && std::string(words[1]) == "only-a-session") {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    return MPI_Session_finalize(&session);
  }
  int end = 1;
  while (end < count && std::string(words[end]) != "--") ++end;
  later_words = words + (end < count ? end + 1 : end);
  MPI_Init(nullptr, nullptr);
  MPI_Comm_get_parent(&partner);
  for (const std::string& word : std::vector<std::string>(words + 1, words + end)) {
    const std::size_t equals = word.find('=');
    take_step(word.substr(0, equals), equals == std::string::npos ? "" : word.substr(equals + 1));
  }
  MPI_Finalize();
}
