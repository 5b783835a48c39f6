#include "mpi/rma/access.hpp"

#include "mpi/datatype/reducer.hpp"

namespace skua::rma {
namespace {

// As with a message, the receiving side may have room to spare.
void check_fit(const char* sender, std::size_t bytes, const char* receiver, std::size_t room) {
  if (bytes > room) {
    fail(ErrorClass::truncate, "the ", sender, " has ", bytes, " bytes, but the ", receiver, " holds ", room);
  }
}

void check_same_elements(const char* name, const Buffer& buffer, const Datatype& target) {
  if (buffer.bytes() == 0 || buffer.type->primitive() == target.primitive()) return;
  fail(ErrorClass::type, "the ", name, "'s datatype (", buffer.type->description(), ") and the target's (",
       target.description(), ") are not made of the same predefined type");
}

Request& issue(const Operation& operation, const Location& at, Window& window, Completion completion) {
  Request* request = window.issue(operation, at, completion == Completion::request);
  return request != nullptr ? *request : FinishedRequest::sent();
}

template <class Word>
void swap_if_equal(const Buffer& origin, const Buffer& compare, const Buffer& result, std::byte* target,
                   SpinLock& updating) {
  Word found = 0;
  {
    const SpinLock::Held held(updating);
    std::memcpy(&found, target, sizeof found);
    if (std::memcmp(&found, compare.address, sizeof found) == 0)
      std::memcpy(target, origin.address, sizeof found);
  }
  std::memcpy(result.address, &found, sizeof found);
}

}  // namespace

Request& checked::put(const Buffer& origin, const Location& at, Window& window, Completion completion) {
  if (at.rank != proc_null) check_fit("origin", origin.bytes(), "target", at.bytes());
  return issue({{Operator::replace}, origin.bytes(), origin}, at, window, completion);
}

Request& checked::get(const Buffer& result, const Location& at, Window& window, Completion completion) {
  if (at.rank != proc_null) check_fit("target", at.bytes(), "origin", result.bytes());
  return issue({.bytes = at.bytes(), .result = result}, at, window, completion);
}

Request& checked::accumulate(const Buffer& origin, const Buffer* result, const Location& at, const Op& op,
                             Window& window, Completion completion) {
  if (at.rank == proc_null) return FinishedRequest::sent();
  Operation operation{Action::atomic(op.kind(), *at.type), origin.bytes(), origin};
  check_fit("origin", origin.bytes(), "target", at.bytes());
  if (!op.is_one_sided_only() && origin.bytes() != 0) {
    const Reducer defined_for_type(op, *at.type);
    check_same_elements("origin", origin, *at.type);
  }
  if (result != nullptr) {
    check_fit("target", at.bytes(), "result buffer", result->bytes());
    operation.result = *result;
    if (origin.bytes() < at.bytes()) {
      // What the origin leaves alone is fetched all the same.
      Request& fetch = issue({Action::atomic(Operator::no_op, *at.type), at.bytes(), {}, *result}, at, window,
                             origin.bytes() == 0 ? completion : Completion::epoch);
      if (origin.bytes() == 0) return fetch;
    }
  }
  return issue(operation, at, window, completion);
}

void compare_and_swap(const Buffer& origin, const Buffer& compare, const Buffer& result, const Location& at,
                      Window& window) {
  const Datatype& type = *at.type;
  if (!type.supports(Operator::band) && !type.supports(Operator::land)) {
    fail(ErrorClass::type, "datatype is ", type.description(),
         ", but must be an integer, logical or byte type");
  }
  const bool is_on_host = origin.device == nullptr && compare.device == nullptr && result.device == nullptr;
  if (std::byte* target = is_on_host ? window.find_directly(at, type.size()) : nullptr) {
    SpinLock& updating = window.update_lock(at.rank);
    if (type.size() == 8) return swap_if_equal<std::uint64_t>(origin, compare, result, target, updating);
    if (type.size() == 4) return swap_if_equal<std::uint32_t>(origin, compare, result, target, updating);
  }
  window.issue({Action::atomic(Operator::replace, type), type.size(), origin, result, compare}, at, false);
}

}  // namespace skua::rma
