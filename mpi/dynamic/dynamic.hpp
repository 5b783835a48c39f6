#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mpi/core/communicator.hpp"

// Processes that come together after they have started. Every call makes progress while it waits.
namespace skua::dynamic {

// Arguments that have meaning only at the root. They are read there, so that a bad one fails on all ranks.
template <class Arguments>
using AtRoot = std::function<Arguments()>;

struct Command {
  // The program and its arguments.
  std::vector<std::string> words;
  int most_processes = 0;
  const Info* hints = nullptr;
};

// `started` gets an entry for each process that was asked for, even if the call throws.
Ref<Communicator> spawn(const AtRoot<std::vector<Command>>& commands, int root, Communicator& parents,
                        std::vector<bool>& started);
// For the start of MPI. Null unless the job has been spawned and this is the first call.
Ref<Communicator> meet_parents();

std::string open_port();
void close_port(const std::string& name);
void close_all_ports();

struct Destination {
  std::string port;
  const Info& hints;
};

Ref<Communicator> accept(const AtRoot<Destination>& destination, int root, Communicator& local);
Ref<Communicator> connect(const AtRoot<Destination>& destination, int root, Communicator& local);
// Null if the process at the socket's other end is out of reach.
Ref<Communicator> join(int socket);

void publish_name(const std::string& service, const std::string& port);
void unpublish_name(const std::string& service, const std::string& port);
std::string look_up_name(const std::string& service);

}  // namespace skua::dynamic
