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
  // Throws if a hint has a bad value.
  Session(const Info& hints, Errhandler& handler);

  // The hints in effect, as a new object.
  Ref<Info> info() const;
  const std::string& memory_kinds() const { return memory_kinds_; }

  static const std::vector<std::string>& process_sets();
  // These throw MPI_ERR_ARG for an unknown name.
  Ref<Info> process_set_info(std::string_view name) const;
  Ref<Group> process_set_group(std::string_view name);

  Ref<Errhandler> errhandler;
  ExtensionSlot send_buffer;
  // Operations in flight whose requests the program has freed. The session may not end before them.
  std::atomic<int> abandoned_requests = 0;

 private:
  std::string memory_kinds_;
};

}  // namespace skua
