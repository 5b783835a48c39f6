#pragma once

#include "mpi/bindings/kinds/communicators.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/dynamic/dynamic.hpp"

namespace skua::bindings {
namespace kind {

using PortName = BoundedString<MPI_MAX_PORT_NAME, ErrorClass::port>;

}  // namespace kind

inline dynamic::Command read_command(Argument<const char*> program, char** arguments, Argument<int> processes,
                                     Argument<MPI_Info> hints) {
  dynamic::Command command{{non_null(program)}, kind::Length::read(processes), &kind::Hints::read(hints)};
  while (arguments != MPI_ARGV_NULL && *arguments != nullptr) command.words.emplace_back(*arguments++);
  return command;
}

inline std::vector<dynamic::Command> read_commands(Argument<int> count, Argument<char**> programs,
                                                   char*** arguments, Argument<const int*> processes,
                                                   Argument<const MPI_Info*> hints) {
  if (count.value < 1) fail(ErrorClass::arg, "count is ", count.value, ", but must be positive");
  std::vector<dynamic::Command> commands;
  commands.reserve(count.value);
  for (int index = 0; index < count.value; ++index) {
    const auto name = [&](const char* array) { return concat(array, '[', index, ']'); };
    commands.push_back(read_command({non_null(programs)[index], name(programs.name).c_str()},
                                    arguments == MPI_ARGVS_NULL ? MPI_ARGV_NULL : arguments[index],
                                    {non_null(processes)[index], name(processes.name).c_str()},
                                    {non_null(hints)[index], name(hints.name).c_str()}));
  }
  return commands;
}

inline Ref<Communicator> spawn(const dynamic::AtRoot<std::vector<dynamic::Command>>& commands, int root,
                               Communicator& parents, int* codes) {
  std::vector<bool> started;
  const auto fill_in_codes = [&] {
    if (codes == MPI_ERRCODES_IGNORE) return;
    for (const bool is_started : started) *codes++ = is_started ? MPI_SUCCESS : MPI_ERR_SPAWN;
  };
  try {
    Ref<Communicator> children = dynamic::spawn(commands, root, parents, started);
    fill_in_codes();
    return children;
  } catch (const Error&) {
    fill_in_codes();
    throw;
  }
}

inline dynamic::Destination read_destination(Argument<const char*> port, Argument<MPI_Info> hints) {
  return {std::string(kind::PortName::read(port)), kind::Hints::read(hints)};
}

// For the start of MPI. The program holds one handle to the parents, however often it asks for it.
inline void meet_parents() { kind::Comm::write(dynamic::meet_parents()); }

inline MPI_Comm parent_handle() {
  const Communicator* parents = comm::parent_intercomm;
  return parents == nullptr ? MPI_COMM_NULL : handle_of<Communicator>(parents->index());
}

}  // namespace skua::bindings
