// Finds an operation's target and sends it along the best route.

#include "mpi/base/copy_past_cache.hpp"
#include "mpi/datatype/runs.hpp"
#include "mpi/p2p/engine.hpp"
#include "mpi/rma/cross_memory.hpp"
#include "mpi/rma/window.hpp"
#include "transport/processes.hpp"

namespace skua::rma {
namespace {

class MessageRequest final : public Request {
 public:
  explicit MessageRequest(Lane& lane) : Request(lane) {}
};

// Whether the kernel would spend more on finding the target's runs than on copying them.
bool has_short_runs(const Buffer& target) {
  const Layout& layout = target.type->layout();
  const std::size_t runs_in_row = layout.body ? layout.body->count() : 1;
  return !target.is_dense() && layout.block / runs_in_row < 2 * KiB;
}

// Whether it is a put or get that memcpy could do.
bool is_one_run(const Operation& operation, const Buffer& target) {
  return !operation.action.is_atomic && operation.origin.is_plain() && operation.result.is_plain() &&
         target.is_dense();
}

transport::Direction direction_of(const Operation& operation) {
  return operation.action.writes() ? transport::Direction::write : transport::Direction::read;
}

std::span<std::byte> local_run(const Operation& operation) {
  return {(operation.action.writes() ? operation.origin : operation.result).data(), operation.bytes};
}

}  // namespace

Request* Window::issue(const Operation& operation, const Location& at, bool wants_request) {
  if (at.rank == proc_null) return nullptr;
  require_health();
  if (!is_open(members_[at.rank])) open(at.rank);
  if (operation.bytes == 0) return nullptr;
  const Target target = resolve(at);
  // Only in a dynamic window can one accumulate overtake another by a different route.
  const bool might_overtake = flavor_ == Flavor::dynamic && operation.action.is_atomic;
  if (might_overtake && target.route != Route::cross_memory) batch_.finish();

  if (goes_by_message(operation, target) || (might_overtake && has_messages_for(at.rank))) {
    const Guard guard(lane().mutex);
    Request* request =
        wants_request ? &Request::create<MessageRequest>(lane(), lane()).publish(nullptr) : nullptr;
    messenger_.submit(at.rank, operation, target.remote, is_passive(), request);
    return request;
  }
  if (members_[at.rank].direct != nullptr && is_one_run(operation, target.buffer)) {
    copy_mapped(direction_of(operation), at.rank, target.buffer.data(), local_run(operation));
  } else if (target.route == Route::mapped) {
    carry_out(operation, target.buffer, update_lock(at.rank));
  } else {
    cross_over(operation, target.remote, at.rank);
    if (wants_request) batch_.finish();
  }
  return nullptr;
}

// Needs the lane's lock.
transport::Endpoint& Window::endpoint_to(int rank) {
  p2p::Engine& engine = p2p::Engine::of(lane());
  return engine.connect(engine.peer(process_of(rank)));
}

void Window::copy_much(transport::Direction direction, int rank, std::byte* target,
                       std::span<std::byte> local) {
  const bool writes = direction == transport::Direction::write;
  std::byte* to = writes ? target : local.data();
  const std::byte* from = writes ? local.data() : target;
  // The speed of memory limits this, so help would gain nothing.
  if (extends_long_sweep(to, local.size())) return copy_past_cache(to, from, local.size());
  // Within its own cache, this core is done before the target could have begun to help.
  if (outgrows_core_cache(local.size()) && rank != comm_->rank()) {
    const Member& member = members_[rank];
    const std::uint64_t there = number_of(member.address) + (target - member.direct);
    const Guard guard(lane().mutex);
    if (endpoint_to(rank).copy_mapped(direction, there, target, local)) return;
  }
  move_bytes(to, from, local.size());
}

// A large put or get of one run takes half the time if the target is waiting in MPI and helps.
bool Window::copy_jointly(const Operation& operation, const Buffer& target, int rank) {
  if (operation.bytes < 32 * KiB || !is_one_run(operation, target)) return false;
  const Guard guard(lane().mutex);
  return endpoint_to(rank).copy(direction_of(operation), {number_of(target.data())}, local_run(operation));
}

void Window::cross_over(const Operation& operation, const Buffer& target, int rank) {
  Recipient& recipient = recipients_[rank];
  if (Batch::suits(operation, target)) return batch_.add(recipient, operation, target);
  if (copy_jointly(operation, target, rank)) return;
  if (operation.action.is_atomic) batch_.finish();
  CrossMemory memory(recipient.pid, target);
  carry_out(operation, memory, *recipient.updating);
}

void Window::open(int rank) {
  const Guard guard(lane().mutex);
  if (epoch_ == Epoch::fence_offered) epoch_.store(Epoch::fence, std::memory_order_relaxed);
  if (epoch_ == Epoch::start && members_[rank].access == Access::awaited) await_post(rank);
  if (is_open(members_[rank])) return;
  if (epoch_ == Epoch::start)
    fail(ErrorClass::rma_sync, "rank ", rank, " is not in the group of MPI_Win_start");
  if (epoch_ == Epoch::lock) fail_not_locked(rank);
  fail(ErrorClass::rma_sync,
       "the window is in no access epoch; begin one with MPI_Win_fence, MPI_Win_start, MPI_Win_lock or "
       "MPI_Win_lock_all");
}

Window::Target Window::resolve(const Location& at) {
  const auto buffer_at = [&](std::byte* base, Displacement offset) {
    return Buffer{Buffer::displace(base, offset), at.count, at.type};
  };
  if (flavor_ == Flavor::dynamic) return resolve_attached(at.rank, buffer_at(nullptr, at.displacement));

  if (at.displacement < 0)
    fail(ErrorClass::disp, "target_disp is ", at.displacement, ", but must not be negative");
  const Member& member = members_[at.rank];
  const Footprint touched = footprint(*at.type, at.count);
  Displacement offset = 0;
  std::size_t first = 0;
  if (__builtin_mul_overflow(at.displacement, member.unit, &offset) ||
      __builtin_add_overflow(offset, touched.offset, &first) || first > member.bytes ||
      touched.bytes > member.bytes - first) {
    fail(ErrorClass::rma_range, "the target spans ", touched.bytes, " bytes from displacement ",
         at.displacement, " (in units of ", member.unit,
         touched.offset == 0 ? "" : concat(", plus ", touched.offset, " bytes"), "), but the window of rank ",
         at.rank, " has ", member.bytes, " bytes");
  }
  const Buffer remote = buffer_at(member.address, offset);
  if (member.direct != nullptr) return {Route::mapped, buffer_at(member.direct, offset), remote};
  if (member.route == Route::mapped)
    return {Route::mapped, Buffer::of(remote.address, at.count, *at.type), remote};
  return {member.route, remote, remote};
}

Window::Target Window::resolve_attached(int rank, const Buffer& remote) {
  const Member& member = members_[rank];
  Target target{member.route, remote, remote};
  if (member.control == nullptr) return target;  // the rank itself checks

  transport::shm::Neighbour& owner = transport::process(process_of(rank)).neighbour();
  const Footprint touched = footprint(*remote.type, remote.count);
  const std::uint64_t first = number_of(remote.address) + touched.offset;
  std::optional<Attachments::Found> found = attachments_->find(*member.control, owner, first);
  const bool is_in_one_region = found && found->region.holds(first, touched.bytes);
  if (!is_in_one_region) {
    for_each_run(*remote.type, 0, remote.bytes(), [&](Displacement offset, std::size_t length) {
      const std::uint64_t start = number_of(remote.address) + offset;
      for (std::uint64_t next = start; next - start < length; next = found->region.end()) {
        found = attachments_->find(*member.control, owner, next);
        if (found) continue;
        fail(ErrorClass::rma_range, "rank ", rank, " has no memory attached at ",
             reinterpret_cast<void*>(next));
      }
    });
  }
  if (rank == comm_->rank()) {
    target.buffer = Buffer::of(remote.address, remote.count, *remote.type);
  } else if (found->region.is_on_device) {
    target.route = Route::messages;
  } else if (is_in_one_region && found->mapped != nullptr) {
    target.route = Route::mapped;
    target.mapping = std::move(found->mapped);
    target.buffer.address =
        Buffer::displace(target.mapping.get(), number_of(remote.address) - found->region.start());
  }
  return target;
}

bool Window::goes_by_message(const Operation& operation, const Target& target) const {
  if (target.route == Route::messages) return true;
  // An active target is bound to call MPI, and is quicker at these than the kernel.
  const Epoch epoch = epoch_.load(std::memory_order_relaxed);
  if (target.route == Route::cross_memory && (epoch == Epoch::fence || epoch == Epoch::start)) {
    constexpr std::size_t short_put = 2 * KiB;
    return operation.action.is_atomic ||
           (operation.action.writes() && (operation.bytes <= short_put || has_short_runs(target.remote)));
  }
  return false;
}

bool Window::has_messages_for(int rank) {
  if (!messenger_.is_in_use()) return false;
  const Guard guard(lane().mutex);
  return messenger_.is_ahead_of(rank);
}

void Window::serve(const Operation& operation, const Buffer& target) {
  if (flavor_ == Flavor::dynamic) resolve_attached(comm_->rank(), target);
  carry_out(operation, target, own_control().updating);
}

}  // namespace skua::rma
