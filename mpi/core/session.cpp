#include "mpi/core/session.hpp"

#include "mpi/base/error.hpp"
#include "mpi/base/parsing.hpp"
#include "mpi/core/memory_kinds.hpp"
#include "mpi/core/runtime.hpp"

namespace skua {
namespace {

const Group& members_of(std::string_view process_set) {
  const std::string name = lower_case(process_set);
  if (name == "mpi://world") return runtime::job_group();
  if (name == "mpi://self") return runtime::self_group();
  fail(ErrorClass::arg, "there is no process set \"", process_set,
       "\"; there are mpi://WORLD and mpi://SELF");
}

}  // namespace

Session::Session(const Info& hints, Errhandler& handler)
    : errhandler(handler), memory_kinds_(memory_kinds::grant(hints)) {
  const std::optional<std::string> level = hints.get("thread_level");
  if (level && level != "MPI_THREAD_SINGLE" && level != "MPI_THREAD_FUNNELED" &&
      level != "MPI_THREAD_SERIALIZED" && level != "MPI_THREAD_MULTIPLE") {
    fail(ErrorClass::info_value, "thread_level is \"", *level,
         "\", but must be MPI_THREAD_SINGLE, _FUNNELED, _SERIALIZED or _MULTIPLE");
  }
}

Ref<Info> Session::info() const {
  Ref<Info> hints = make_ref<Info>();
  hints->set("thread_level", "MPI_THREAD_MULTIPLE");
  hints->set(memory_kinds::supported_key, memory_kinds_);
  return hints;
}

const std::vector<std::string>& Session::process_sets() {
  static const std::vector<std::string> names{"mpi://WORLD", "mpi://SELF"};
  return names;
}

Ref<Info> Session::process_set_info(std::string_view name) const {
  Ref<Info> properties = make_ref<Info>();
  properties->set("mpi_size", concat(members_of(name).size()));
  return properties;
}

Ref<Group> Session::process_set_group(std::string_view name) {
  return make_ref<Group>(members_of(name).members(), index());
}

}  // namespace skua
