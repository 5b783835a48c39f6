#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "mpi/core/errhandler.hpp"
#include "mpi/core/extension.hpp"
#include "mpi/core/group.hpp"
#include "mpi/core/info.hpp"

namespace skua {

// An MPI session. All of them share one runtime, and all are MPI_THREAD_MULTIPLE.
class Session : public Object<Session> {
 public:
  explicit Session(Errhandler& handler) : errhandler(handler) {}

  // The hints in effect, as a new object.
  Ref<Info> info() const;

  static const std::vector<std::string>& process_sets();
  // These throw MPI_ERR_ARG for an unknown name.
  Ref<Info> process_set_info(std::string_view name) const;
  Ref<Group> process_set_group(std::string_view name);

  Ref<Errhandler> errhandler;
  ExtensionSlot send_buffer;
};

}  // namespace skua
