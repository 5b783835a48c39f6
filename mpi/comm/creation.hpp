#pragma once

#include <string_view>

#include "mpi/core/request.hpp"

// Making and freeing communicators. A null result is MPI_COMM_NULL. Groups are checked here.
namespace skua::comm {

// With null `hints`, MPI_Comm_dup. The members need not talk, so this never blocks, and MPI_Comm_idup is
// this call and FinishedRequest::sent().
Ref<Communicator> dup(Communicator& parent, const Info* hints = nullptr);

Ref<Communicator> create(Communicator& parent, Group& group);
Ref<Communicator> create_group(Communicator& parent, Group& group, int tag);
Ref<Communicator> create_from_group(Group& group, std::string_view tag, const Info& hints,
                                    Errhandler& errhandler);

// `color` is `undefined` or not negative.
Ref<Communicator> split(Communicator& parent, int color, int key);

// `bridge`, `remote_leader` and `tag` have meaning only on the local leader.
Ref<Communicator> create_intercomm(Communicator& local, int local_leader, Communicator* bridge,
                                   int remote_leader, int tag);
Ref<Communicator> create_intercomm_from_groups(Group& local, int local_leader, Group& remote,
                                               int remote_leader, std::string_view tag, const Info& hints,
                                               Errhandler& errhandler);
Ref<Communicator> merge(Communicator& inter, bool high);

// What MPI_Comm_get_parent gives, until it is freed.
inline std::atomic<Communicator*> parent_intercomm = nullptr;

// MPI_Comm_free: deletes the attributes, detaches any buffer and releases the program's reference.
void free(Communicator& comm);
// MPI_Comm_disconnect: waits for pending messages and for the other members, then frees.
void disconnect(Communicator& comm);

// A communicator with its parent's error handler and nothing else of the parent's.
Ref<Communicator> make_child(const Communicator& parent, const Communicator::Plan& plan);

}  // namespace skua::comm
