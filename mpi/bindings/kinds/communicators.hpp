#pragma once

#include <limits>

#include "mpi/base/odds.hpp"
#include "mpi/bindings/entry.hpp"
#include "mpi/bindings/kinds/objects.hpp"
#include "mpi/core/communicator.hpp"
#include "mpi/core/session.hpp"

// The kinds of parameter for communicators, for what they are made of, and for the ranks and tags in them.
namespace skua::bindings {

template <>
struct HandleTraits<Communicator> {
  using Handle = MPI_Comm;
  static constexpr int kind = 1;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Comm};
  static constexpr HandleWords words = {ErrorClass::comm, "communicator", "MPI_COMM_NULL"};
};

template <>
struct HandleTraits<Group> {
  using Handle = MPI_Group;
  static constexpr int kind = 2;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Group};
  static constexpr HandleWords words = {ErrorClass::group, "group", "MPI_GROUP_NULL"};
};

template <>
struct HandleTraits<Errhandler> {
  using Handle = MPI_Errhandler;
  static constexpr int kind = 5;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Errhandler};
  static constexpr HandleWords words = {ErrorClass::errhandler, "error handler", "MPI_ERRHANDLER_NULL"};
};

template <>
struct HandleTraits<Info> {
  using Handle = MPI_Info;
  static constexpr int kind = 7;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Info};
  static constexpr HandleWords words = {ErrorClass::info, "info object", "MPI_INFO_NULL"};
};

template <>
struct HandleTraits<Session> {
  using Handle = MPI_Session;
  static constexpr int kind = 14;
  static constexpr abi::PredefinedHandle predefined[] = {SKUA_HANDLES_MPI_Session};
  static constexpr HandleWords words = {ErrorClass::session, "session", "MPI_SESSION_NULL"};
};

[[noreturn, gnu::cold]] void fail_rank(ErrorClass error_class, Argument<int> rank, const Communicator& comm);
[[noreturn, gnu::cold]] void fail_tag(Argument<int> tag);

// Throws if the handler was made for another kind of object.
Errhandler& handler_for(Errhandler::Kind kind, Errhandler& handler);

inline bool is_peer(int rank, const Communicator& comm) {
  return static_cast<unsigned>(rank) < static_cast<unsigned>(comm.remote_size());
}

namespace kind {

// An object that has an error handler.
template <class T>
struct Owner : Object<T> {
  [[gnu::cold, gnu::noinline]] static ErrorOwner owner(Handle<T> handle) {
    return owner_of(find_object<T>(handle));
  }
};

using Comm = Owner<Communicator>;
using SessionObject = Owner<Session>;
using ProcessGroup = Object<Group>;
using ErrorHandler = Object<Errhandler>;
using InfoObject = Object<Info>;

template <bool inter>
struct CommOfKind : Comm {
  static Communicator& read(Argument<MPI_Comm> handle) {
    Communicator& comm = Comm::read(handle);
    if (comm.is_inter() != inter) {
      fail(ErrorClass::comm, handle.name, " must be an ", inter ? "inter" : "intra", "communicator");
    }
    return comm;
  }
};
using Intercomm = CommOfKind<true>;
using Intracomm = CommOfKind<false>;

// The handler for an object that is being made. It hears of a failure to make it, too.
struct FirstErrorHandler : ErrorHandler {
  static ErrorOwner owner(MPI_Errhandler handle) { return {find_object<Errhandler>(handle)}; }
};

struct Hints {
  static const Info& read(Argument<MPI_Info> handle) {
    return handle.value == MPI_INFO_NULL ? Info::none() : InfoObject::read(handle);
  }
};

struct Destination {
  static int read(Argument<int> rank, const Communicator& comm) {
    if (usually(is_peer(rank.value, comm))) return rank.value;
    if (rank.value != MPI_PROC_NULL) fail_rank(ErrorClass::rank, rank, comm);
    return proc_null;
  }
};

struct Source {
  static int read(Argument<int> rank, const Communicator& comm) {
    return rank.value == MPI_ANY_SOURCE ? any_source : Destination::read(rank, comm);
  }
};

struct Root {
  static int read(Argument<int> rank, const Communicator& comm) {
    if (usually(is_peer(rank.value, comm))) return rank.value;
    if (!comm.is_inter() || (rank.value != MPI_ROOT && rank.value != MPI_PROC_NULL)) {
      fail_rank(ErrorClass::root, rank, comm);
    }
    return Rank::read(rank);
  }
};

struct Tag {
  static_assert(Communicator::max_tag == std::numeric_limits<int>::max());

  static int read(Argument<int> tag) {
    if (tag.value < 0) fail_tag(tag);
    return tag.value;
  }
};

struct ReceiveTag {
  static int read(Argument<int> tag) { return tag.value == MPI_ANY_TAG ? any_tag : Tag::read(tag); }
  static int write(int tag) { return tag == any_tag ? MPI_ANY_TAG : tag; }
};

}  // namespace kind
}  // namespace skua::bindings
