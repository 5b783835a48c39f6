#include "mpi/rma/window.hpp"

#include <algorithm>

#include "mpi/core/memory_kinds.hpp"

namespace skua::rma {
namespace {

bool is_flag(std::string_view value) { return value == "true" || value == "false"; }
bool is_number(std::string_view value) {
  return !value.empty() && value.find_first_not_of("0123456789") == std::string_view::npos;
}
bool is_sharing_of_operators(std::string_view value) {
  return value == "same_op" || value == "same_op_no_op";
}

bool is_ordering(std::string_view value) {
  if (value == "none") return true;
  for (;; value.remove_prefix(4)) {
    const std::string_view order = value.substr(0, value.find(','));
    if (order != "rar" && order != "raw" && order != "war" && order != "waw") return false;
    if (order == value) return true;
  }
}

// The standard's hints. They are promises by the program, and accumulates are ordered and atomic regardless.
struct Hint {
  const char* key;
  const char* initial;
  bool (*is_valid)(std::string_view value);
};
constexpr Hint known_hints[] = {{"no_locks", "false", is_flag},
                                {"accumulate_ordering", "rar,raw,war,waw", is_ordering},
                                {"accumulate_ops", "same_op_no_op", is_sharing_of_operators},
                                {"mpi_accumulate_granularity", "0", is_number},
                                {"same_size", "false", is_flag},
                                {"same_disp_unit", "false", is_flag}};

}  // namespace

void Window::free() {
  try {
    require_health();
    require_no_epoch();
    if (is_exposed_) fail(ErrorClass::rma_sync, "MPI_Win_post has not been followed by MPI_Win_wait");
    attributes.clear(index());
    fence(false);
  } catch (const Error& error) {
    // After a fault each rank frees the window by itself, in whatever epoch that has left it.
    if (!error.is_fault()) throw;
    attributes.clear(index());
  }
  {
    const Guard guard(lane().mutex);
    messenger_.close();
    if (attends_inbox_) Inbox::end_attending(lane());
  }
  release();
}

Window::Extent Window::shared_extent(int rank) const {
  if (flavor_ == Flavor::dynamic) fail(ErrorClass::rma_flavor, "a dynamic window has no memory to query");
  if (rank == proc_null) {
    const auto first = std::find_if(members_.begin(), members_.end(),
                                    [](const Member& member) { return member.bytes != 0; });
    rank = first == members_.end() ? 0 : static_cast<int>(first - members_.begin());
  }
  if (rank == comm_->rank()) return own_;
  const Member& member = members_[rank];
  return {member.direct, member.direct == nullptr ? 0 : static_cast<Displacement>(member.bytes), member.unit};
}

Ref<Info> Window::info() const {
  Ref<Info> hints = make_ref<Info>();
  for (const Hint& hint : known_hints) hints->set(hint.key, hint.initial);
  hints->merge(*hints_);
  memory_kinds::describe(comm_->group(), *hints);
  return hints;
}

void Window::set_info(const Info& hints) {
  for (const Hint& hint : known_hints) {
    const std::optional<std::string> value = hints.get(hint.key);
    if (value && hint.is_valid(*value)) hints_->set(hint.key, *value);
  }
  memory_kinds::keep_assertion(hints, *hints_);
}

void Window::require_dynamic() const {
  if (flavor_ != Flavor::dynamic)
    fail(ErrorClass::rma_flavor, "the window is not from MPI_Win_create_dynamic");
}

void Window::attach(std::byte* base, std::size_t bytes) {
  require_dynamic();
  const Region region = Region::of(base, bytes);
  attachments_->attach(region);
  if (!region.is_on_device) return;
  const Guard guard(lane().mutex);
  messenger_.begin_serving();
}

void Window::detach(const std::byte* base) {
  require_dynamic();
  if (!attachments_->detach(number_of(base)).is_on_device) return;
  const Guard guard(lane().mutex);
  messenger_.end_serving();
}

}  // namespace skua::rma
