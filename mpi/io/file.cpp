#include "mpi/io/file.hpp"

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

// A file system that is not in local memory takes runs shorter than this badly.
constexpr std::size_t short_run = 64 * KiB;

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

void check_displacement(std::optional<Offset> displacement, int mode) {
  if (displacement.has_value() == ((mode & sequential) != 0)) {
    fail(ErrorClass::arg,
         "disp must be MPI_DISPLACEMENT_CURRENT if, and only if, amode has MPI_MODE_SEQUENTIAL");
  }
  if (displacement.value_or(0) < 0)
    fail(ErrorClass::arg, "disp is ", *displacement, ", but must not be negative");
}

// One rank does a step for all.
template <class Step>
void on_first_rank(Communicator& comm, Step step, std::span<std::int64_t> results = {}) {
  Attempt attempt;
  if (comm.rank() == 0) attempt.run(step);
  agree(comm, attempt, results);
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

void File::set_size(Offset size) { change_size(size, &Descriptor::resize); }
void File::preallocate(Offset size) { change_size(size, &Descriptor::preallocate); }

void File::change_size(Offset size, void (Descriptor::*change)(Offset) const) {
  const auto check = [&] {
    if (size < 0) fail(ErrorClass::arg, "size is ", size, ", but must not be negative");
    check_allows(Direction::write);
  };
  agree_on(*comm_, Attempt().run(check), "size", size);
  on_first_rank(*comm_, [&] { (descriptor.*change)(size); });
}

void File::sync() {
  agree(*comm_, Attempt().run([&] { descriptor.sync(); }));
}

void File::set_info(const Info& hints) {
  Settings next = *settings();
  next.hints.take(hints);
  Attempt attempt;
  adopt(std::move(next), attempt);
}

void File::set_atomicity(bool atomic) {
  agree_on(*comm_, {}, "flag", atomic ? 1 : 0);
  auto next = std::make_shared<Settings>(*settings());
  next->atomic = atomic;
  const Guard guard(settings_mutex_);
  settings_ = std::move(next);
}

void File::set_view(std::optional<Offset> displacement, const Datatype& etype, const Datatype& filetype,
                    std::string_view representation, const Info& hints) {
  const std::shared_ptr<const Settings> before = settings();
  Settings next = *before;
  next.hints.take(hints);
  Attempt attempt;
  attempt.run([&] {
    check_displacement(displacement, mode_);
    next.view = View(etype, filetype, Representation::named(representation), (mode_ & read_only) == 0);
  });
  agree(*comm_, attempt);

  const Offset current = reset_shared_pointer();
  pointer_ = 0;
  attempt.run([&] {
    next.view.displacement =
        displacement ? *displacement : before->view.offset_of(before->view.position_of(current));
  });
  adopt(std::move(next), attempt);
}

// Ranks must choose the same algorithms, whatever hints each has given.
void File::adopt(Settings settings, Attempt& attempt) {
  Hints& hints = settings.hints;
  hints[Hint::cb_nodes] = std::min<std::int64_t>(hints[Hint::cb_nodes], comm_->size());
  if (!mappable_everywhere_) hints[Hint::skua_mapped_writes] = 0;

  std::array<std::int64_t, std::tuple_size_v<decltype(hints.values)> + 1> votes{};
  std::ranges::copy(hints.values, votes.begin());
  votes.back() = !settings.view.is_contiguous() && settings.view.mean_run() < short_run ? 1 : 0;
  agree(*comm_, attempt, votes);
  std::copy_n(votes.begin(), hints.values.size(), hints.values.begin());
  settings.fragmented = votes.back() != 0;

  auto next = std::make_shared<Settings>(std::move(settings));
  const Guard guard(settings_mutex_);
  settings_ = std::move(next);
}

// Returns where it was. A pointer that cannot be had has not moved.
Offset File::reset_shared_pointer() {
  Offset before = 0;
  if (comm_->rank() == 0) Attempt().run([&] { before = shared_pointer_->add(-shared_pointer_->add(0)); });
  if ((mode_ & sequential) != 0) agree(*comm_, {}, {&before, 1});
  return before;
}

void File::seek_shared(Offset offset, Whence whence) {
  const auto arguments = static_cast<std::uint64_t>(offset) * 3 + static_cast<std::uint64_t>(whence);
  agree_on(*comm_, Attempt().run([&] { check_seekable(); }), "offset and whence",
           static_cast<std::int64_t>(arguments));
  on_first_rank(*comm_, [&] {
    const Offset current = shared_pointer_->add(0);
    shared_pointer_->add(destination(current, offset, whence) - current);
  });
}

void File::seek(Offset offset, Whence whence) { pointer_ = destination(position(), offset, whence); }

Offset File::destination(Offset current, Offset offset, Whence whence) const {
  Offset origin = whence == Whence::current ? current : 0;
  if (whence == Whence::end) origin = settings()->view.end_of(descriptor.size());
  if (offset < -origin || offset > INT64_MAX - origin) {
    fail(ErrorClass::arg, "offset is ", offset, ", but must be from ", -origin, " to ", INT64_MAX - origin);
  }
  return origin + offset;
}

Offset File::position() const {
  check_seekable();
  return pointer_;
}

Offset File::shared_position() const {
  check_seekable();
  return shared_pointer_->add(0);
}

Offset File::byte_offset(Offset offset) const {
  const std::shared_ptr<const Settings> current = settings();
  return current->view.offset_of(current->view.position_of(offset));
}

Offset File::advance(Pointer pointer, Offset etypes) {
  return pointer == Pointer::individual ? pointer_.fetch_add(etypes) : shared_pointer_->add(etypes);
}

Ref<Info> File::info() const {
  Ref<Info> info = settings()->hints.info();
  info->set("filename", name_);
  info->merge(*assertions_);
  memory_kinds::describe(comm_->group(), *info);
  return info;
}

std::shared_ptr<const Settings> File::settings() const {
  const Guard guard(settings_mutex_);
  return settings_;
}

void File::check_allows(Direction direction) const {
  if (direction == Direction::write && (mode_ & read_only) != 0) {
    fail(ErrorClass::read_only, "'", name_, "' was opened with MPI_MODE_RDONLY");
  }
  if (direction == Direction::read && (mode_ & write_only) != 0) {
    fail(ErrorClass::access, "'", name_, "' was opened with MPI_MODE_WRONLY");
  }
}

void File::check_seekable() const {
  if ((mode_ & sequential) == 0) return;
  fail(ErrorClass::unsupported_operation, "'", name_,
       "' was opened with MPI_MODE_SEQUENTIAL, which allows only shared and ordered reads and writes");
}

}  // namespace skua::io
