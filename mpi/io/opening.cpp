// How a group opens and closes a file.

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <map>
#include <numeric>

#include "mpi/comm/creation.hpp"
#include "mpi/core/memory_kinds.hpp"
#include "mpi/io/access.hpp"
#include "mpi/io/agreement.hpp"
#include "transport/processes.hpp"

namespace skua::io {
namespace {

void check_mode(int mode) {
  const auto refuse = [](const char* rule) { fail(ErrorClass::amode, "amode ", rule); };
  if (mode < 0 || mode >= 2 * write_only)
    refuse("has bits that are not those of a file's MPI_MODE_ constants");
  if (!std::has_single_bit<unsigned>(mode & (read_only | read_write | write_only))) {
    refuse("must have exactly one of MPI_MODE_RDONLY, MPI_MODE_RDWR and MPI_MODE_WRONLY");
  }
  if ((mode & read_only) != 0 && (mode & (create | exclusive)) != 0) {
    refuse("cannot have MPI_MODE_CREATE or MPI_MODE_EXCL along with MPI_MODE_RDONLY");
  }
  if ((mode & read_write) != 0 && (mode & sequential) != 0) {
    refuse("cannot have MPI_MODE_SEQUENTIAL along with MPI_MODE_RDWR");
  }
}

}  // namespace

File::Nodes::Nodes(const Group& group) : ranks_in_turn(group.size()) {
  std::map<std::uint64_t, int> ranks_by_node;
  std::vector<int> place_in_node;
  for (const ProcessId id : group.members()) place_in_node.push_back(ranks_by_node[transport::node_of(id)]++);
  count = static_cast<int>(ranks_by_node.size());
  std::iota(ranks_in_turn.begin(), ranks_in_turn.end(), 0);
  std::ranges::sort(ranks_in_turn, {}, [&](int rank) { return std::pair(place_in_node[rank], rank); });
}

File::File(Communicator& parent, std::string_view name, int mode, const Info& hints)
    : comm_(comm::make_child(parent, parent.plan_child(parent.group()))),
      name_(name),
      mode_(mode),
      nodes_(parent.group()) {
  comm_->health.follow(parent);
  std::string path;
  Attempt attempt;
  attempt.run([&] {
    check_mode(mode);
    path = path_of(name);
  });
  agree_on(*comm_, attempt, "amode", mode);

  memory_kinds::keep_assertion(hints, *assertions_);
  shared_pointer_ = SharedPointer::create(*comm_, is_on_one_node());
  open_everywhere(path, hints);
  Settings settings;
  if (!is_on_one_node()) {
    settings.hints[Hint::cb_nodes] = nodes_.count;
    // Without a lock, an NFS client reads stale pages and writes back other nodes' bytes with its own.
    settings.hints[Hint::skua_locked_access] = descriptor.is_on_nfs() ? 1 : 0;
  }
  settings.hints.take(hints);
  attempt.run([&] {
    if ((mode & append) != 0) pointer_ = descriptor.size();
    if (comm_->rank() == 0 && pointer_ != 0) shared_pointer_->add(pointer_);
    // The program may have changed its directory by then.
    if ((mode & delete_on_close) != 0 && comm_->rank() == 0) {
      std::error_code fault;
      full_path_ = path.starts_with('/') ? path : (std::filesystem::current_path(fault) / path).string();
    }
  });
  adopt(std::move(settings), attempt);
}

void File::open_everywhere(const std::string& path, const Info& given) {
  const int access = (mode_ & read_only) != 0 ? O_RDONLY : (mode_ & write_only) != 0 ? O_WRONLY : O_RDWR;
  if ((mode_ & create) != 0) {
    Hints hints;
    hints.take(given);
    const int flags = access | O_CREAT | ((mode_ & exclusive) != 0 ? O_EXCL : 0);
    on_first_rank(*comm_, [&] { descriptor.open(path, flags, hints[Hint::file_perm]); });
  }
  Attempt attempt;
  if (descriptor.number() < 0) attempt.run([&] { open_existing(path, access); });
  std::int64_t unmappable = descriptor.is_mappable() && is_on_one_node() ? 0 : 1;
  agree(*comm_, attempt, {&unmappable, 1});
  mappable_everywhere_ = unmappable == 0;
}

void File::open_existing(const std::string& path, int access) try {
  descriptor.open(path, access, 0);
} catch (const Error& error) {
  if (error.error_class() != ErrorClass::no_such_file || (mode_ & create) == 0 || is_on_one_node()) throw;
  fail(error.error_class(), error.what(),
       "; rank 0 has just made it, so the nodes do not share its file system");
}

void File::close() {
  // It serves the other ranks until they have all come here.
  const std::unique_ptr<SharedPointer> shared_pointer = std::move(shared_pointer_);
  Attempt attempt;
  if (split.request != nullptr) attempt.run([&] { end_split(*this, split.direction, split.pointer); });
  mapped_region.release();
  Attempt closing;
  closing.run([&] { descriptor.close(); });

  Attempt removal;
  if ((mode_ & delete_on_close) != 0) {
    agree(*comm_, {});
    if (comm_->rank() == 0) removal.run([&] { remove_file(full_path_); });
  }
  agree(*comm_, removal.error() ? removal : attempt.error() ? attempt : closing);
}

}  // namespace skua::io
