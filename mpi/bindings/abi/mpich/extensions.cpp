#include "mpi/bindings/abi/mpich/extensions.hpp"

#include "mpi/core/attributes.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::bindings {
namespace {

// Messages match only if both of their streams do, so each pair of streams has a communicator.
struct Channels {
  int streams;
  std::vector<Ref<Communicator>> by_pair;
};

// The attribute that holds them.
class ChannelsKey final : public Keyval {
 public:
  static Keyval& get() {
    static Keyval& key = *make_ref<ChannelsKey>().detach();
    return key;
  }

  ChannelsKey() : Keyval(Kind::communicator) {}

  std::optional<void*> copy_value(HandleIndex /*owner*/, void* /*value*/) const override { return {}; }
  void delete_value(HandleIndex /*owner*/, void* value) const override {
    delete static_cast<Channels*>(value);
  }
};

}  // namespace

OwnedState owned_state(void* state, MPIX_Destructor_function* destructor) {
  return {state, destructor != nullptr ? destructor : [](void*) {}};
}

Ref<Op> make_op(MPIX_User_function_x* function, const OwnedState& state, bool commutative) {
  const auto apply = [function, state](void* in, void* inout, Count count, const Datatype& type) {
    function(in, inout, count, handle_of<Datatype>(type.index()), state.get());
  };
  return make_ref<Op>(apply, commutative);
}

WholeRuns whole_runs_in(const Datatype& type, Count bytes) {
  const auto size = static_cast<Count>(type.size());
  if (bytes < 0 || bytes > size) bytes = size;
  WholeRuns runs;
  // One byte more shows whether the last run goes on.
  for_each_run(type, 0, std::min(bytes + 1, size), [&](Displacement /*offset*/, std::size_t length) {
    const Count end = runs.bytes + static_cast<Count>(length);
    if (end <= bytes) runs = {runs.count + 1, end};
  });
  return runs;
}

Count list_runs(const Datatype& type, Count first, std::span<MPIX_Iov> room) {
  Count position = -first;
  for_each_run(type, 0, type.size(), [&](Displacement offset, std::size_t length) {
    if (position >= 0 && position < std::ssize(room)) {
      room[position] = {Buffer::displace(nullptr, offset), static_cast<MPI_Aint>(length)};
    }
    ++position;
  });
  return std::clamp<Count>(position, 0, std::ssize(room));
}

Ref<Communicator> multiplex(Communicator& parent, std::span<stream::Stream* const> streams) {
  constexpr int most_streams = 256;
  const int own = std::max(1, static_cast<int>(streams.size()));
  int most = 0;
  const Datatype& type = Datatype::predefined(PredefinedType::mpi_int);
  coll::allreduce(coll::Form::blocking, Buffer::of(&own, 1, type), Buffer::of(&most, 1, type),
                  Op::predefined(Operator::max), parent);
  if (most > most_streams) {
    fail(ErrorClass::arg, "a rank's count is ", most, ", but must be from 0 to ", most_streams);
  }
  Ref<Communicator> comm = comm::dup(parent);
  stream::Stream::attach(*comm, streams);
  auto channels = std::make_unique<Channels>(Channels{most});
  for (int pair = 0; pair < most * most; ++pair) {
    channels->by_pair.push_back(comm::make_child(*comm, comm->plan_child(comm->group())));
  }
  comm->attributes.set(ChannelsKey::get(), channels.release(), comm->index());
  return comm;
}

Communicator& channel(const Communicator& comm, int source_stream, int destination_stream) {
  const auto* channels = static_cast<Channels*>(comm.attributes.get(ChannelsKey::get()).value_or(nullptr));
  if (channels == nullptr) fail(ErrorClass::comm, "comm was not made by MPIX_Stream_comm_create_multiplex");
  for (const auto [index, name] :
       {Argument{source_stream, "source_stream_index"}, Argument{destination_stream, "dest_stream_index"}}) {
    if (index < 0 || index >= channels->streams) {
      fail(ErrorClass::arg, name, " is ", index, ", but must be from 0 to ", channels->streams - 1);
    }
  }
  return *channels->by_pair[source_stream * channels->streams + destination_stream];
}

void fail_thread_communicator() {
  fail(ErrorClass::unsupported_operation,
       "Skua has no communicators whose ranks are threads; use MPI_THREAD_MULTIPLE and a communicator for "
       "each");
}

}  // namespace skua::bindings
