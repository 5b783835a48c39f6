#pragma once

#include "mpi/datatype/op.hpp"
#include "mpi/rma/window.hpp"

// The one-sided operations. What is inline is the usual case: dense host memory that this process has mapped.
// With Completion::request, each returns its request.
namespace skua::rma {

enum class Completion : bool { epoch, request };

// The general case.
namespace checked {

Request& put(const Buffer& origin, const Location& at, Window& window, Completion completion);
Request& get(const Buffer& result, const Location& at, Window& window, Completion completion);
// `result` is null for MPI_Accumulate.
Request& accumulate(const Buffer& origin, const Buffer* result, const Location& at, const Op& op,
                    Window& window, Completion completion);

}  // namespace checked

inline std::byte* find_directly(const Buffer& local, const Location& at, Window& window,
                                Completion completion) {
  if (completion == Completion::request) window.require_passive_epoch(at.rank);
  return local.is_plain() ? window.find_directly(at, local.bytes()) : nullptr;
}

inline Request& put(const Buffer& origin, const Location& at, Window& window, Completion completion) {
  std::byte* target = find_directly(origin, at, window, completion);
  if (target == nullptr) [[unlikely]]
    return checked::put(origin, at, window, completion);
  window.copy_mapped(transport::Direction::write, at.rank, target, {origin.data(), origin.bytes()});
  return FinishedRequest::sent();
}

inline Request& get(const Buffer& result, const Location& at, Window& window, Completion completion) {
  std::byte* target = find_directly(result, at, window, completion);
  if (target == nullptr) [[unlikely]]
    return checked::get(result, at, window, completion);
  window.copy_mapped(transport::Direction::read, at.rank, target, {result.data(), result.bytes()});
  return FinishedRequest::sent();
}

// `origin` is empty for MPI_NO_OP.
inline Request& accumulate(const Buffer& origin, const Buffer* result, const Location& at, const Op& op,
                           Window& window, Completion completion) {
  const auto is_like_target = [&](const Buffer& buffer) {
    return buffer.type == at.type && buffer.count == at.count && buffer.device == nullptr;
  };
  const Buffer& local = result != nullptr ? *result : origin;
  std::byte* target = find_directly(local, at, window, completion);
  const bool is_simple = target != nullptr && at.bytes() <= Operation::piece_bytes && is_like_target(local) &&
                         at.type->supports(op.kind()) &&
                         (result == nullptr || op.kind() == Operator::no_op ||
                          (is_like_target(origin) && origin.address != result->address));
  if (!is_simple) [[unlikely]]
    return checked::accumulate(origin, result, at, op, window, completion);

  const std::size_t bytes = at.bytes();
  const Action action = Action::atomic(op.kind(), *at.type);
  const SpinLock::Held held(window.update_lock(at.rank));
  if (result != nullptr) move_bytes(result->data(), target, bytes);
  combine(action, origin.data(), target, bytes);
  return FinishedRequest::sent();
}

// Each buffer is one element of a predefined type.
void compare_and_swap(const Buffer& origin, const Buffer& compare, const Buffer& result, const Location& at,
                      Window& window);

}  // namespace skua::rma
