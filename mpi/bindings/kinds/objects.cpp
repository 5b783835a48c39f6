#include "mpi/bindings/kinds/objects.hpp"

#include "mpi/base/spin_lock.hpp"
#include "mpi/check/check.hpp"

namespace skua::bindings {
namespace {

constinit SpinLock held_mutex;

}  // namespace

void fail_handle(const HandleWords& words, const char* name, const void* handle, bool is_null) {
  if (is_null) fail(words.error_class, name, " is ", words.null_name);
  fail(words.error_class, name, " is ", handle, ", which is not the handle of a live ", words.noun);
}

void fail_free(const HandleWords& words, bool is_predefined) {
  if (is_predefined) fail(words.error_class, "a predefined ", words.noun, " cannot be freed");
  fail(words.error_class, "the ", words.noun, " has already been freed");
}

void HeldHandles::add(HandleIndex index) {
  if (check::is_on) check::handle_made(noun_, index);
  const auto lock = lock_if(always_locks_ || threads_enabled, held_mutex);
  if (counts_ == nullptr) counts_ = new std::vector<int>;
  if (index >= counts_->size()) counts_->resize(index + 1);
  if (index >= HandleTable::first_dynamic) ++(*counts_)[index];
}

void HeldHandles::remove(HandleIndex index) {
  if (check::is_on) check::handle_freed(noun_, index);
  const auto lock = lock_if(always_locks_ || threads_enabled, held_mutex);
  --(*counts_)[index];
}

int HeldHandles::count(HandleIndex index) const {
  const auto lock = lock_if(always_locks_ || threads_enabled, held_mutex);
  return counts_ != nullptr && index < counts_->size() ? (*counts_)[index] : 0;
}

}  // namespace skua::bindings
