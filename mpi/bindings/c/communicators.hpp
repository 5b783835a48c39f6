#pragma once

#include "mpi/bindings/c/dynamic.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/comm/lifecycle.hpp"

namespace skua::bindings {
namespace kind {

// Even the null handle has a name.
struct CommName : Comm {
  static std::string_view read(Argument<MPI_Comm> handle) {
    if (handle.value == MPI_COMM_NULL) return "MPI_COMM_NULL";
    return Comm::read(handle).name;
  }
};

struct Color {
  static int read(Argument<int> color) {
    if (color.value < 0 && color.value != MPI_UNDEFINED) {
      fail(ErrorClass::arg, "color is ", color.value, ", but must be MPI_UNDEFINED or not negative");
    }
    return color.value;
  }
};

}  // namespace kind

// Open MPI's limit on keys is too low for one of the standard's hints.
inline Ref<Info> without_long_keys(Ref<Info> hints) {
  for (int position = hints->size() - 1; position >= 0; --position) {
    const std::string key(hints->key(position));
    if (key.size() >= MPI_MAX_INFO_KEY) hints->erase(key);
  }
  return hints;
}

inline Errhandler& communicator_handler(Errhandler& handler) {
  return handler_for(Errhandler::Kind::communicator, handler);
}

inline Ref<Communicator> create_intercomm(Communicator& local, int local_leader, Argument<MPI_Comm> peer,
                                          int remote_leader, int tag) {
  if (!is_peer(local_leader, local)) fail_rank(ErrorClass::rank, {local_leader, "local_leader"}, local);
  Communicator* bridge = nullptr;
  if (local.rank() == local_leader) {
    bridge = &kind::Comm::read(peer);
    if (!is_peer(remote_leader, *bridge))
      fail_rank(ErrorClass::rank, {remote_leader, "remote_leader"}, *bridge);
    kind::Tag::read({tag, "tag"});
  }
  return comm::create_intercomm(local, local_leader, bridge, remote_leader, tag);
}

inline void end_session(Session& session) {
  comm::end_session(session);
  if (!runtime::is_active()) dynamic::close_all_ports();
  session.release();
}

inline std::string_view nth_process_set(int position) {
  const std::vector<std::string>& names = Session::process_sets();
  if (position < 0 || position >= std::ssize(names)) {
    fail(ErrorClass::arg, "n is ", position, ", but the session has process sets 0 to ", names.size() - 1);
  }
  return names[position];
}

}  // namespace skua::bindings
