#include "mpi/io/file.hpp"

#include <algorithm>

#include "mpi/core/memory_kinds.hpp"
#include "mpi/io/agreement.hpp"

namespace skua::io {
namespace {

// A file system that is not in local memory takes runs shorter than this badly.
constexpr std::size_t short_run = 64 * KiB;

void check_displacement(std::optional<Offset> displacement, int mode) {
  if (displacement.has_value() == ((mode & sequential) != 0)) {
    fail(ErrorClass::arg,
         "disp must be MPI_DISPLACEMENT_CURRENT if, and only if, amode has MPI_MODE_SEQUENTIAL");
  }
  if (displacement.value_or(0) < 0)
    fail(ErrorClass::arg, "disp is ", *displacement, ", but must not be negative");
}

}  // namespace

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
