#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpi/rma/attachments.hpp"
#include "mpi/rma/batch.hpp"
#include "mpi/rma/messenger.hpp"
#include "mpi/rma/sweep.hpp"

namespace skua::rma {

enum class Flavor : std::uint8_t { create, allocate, dynamic, shared };
enum class LockType : std::uint8_t { shared, exclusive };

// Where an operation takes effect, as the program names it. The rank may be proc_null.
struct Location {
  int rank;
  Displacement displacement;
  Count count;
  const Datatype* type;

  std::size_t bytes() const { return static_cast<std::size_t>(count) * type->size(); }
};

// How this process reaches a rank's memory, from the best way to the worst.
enum class Route : std::uint8_t { mapped, cross_memory, messages };

// An MPI_Win. Any thread may use it; ranks have been checked.
class Window final : public Object<Window>, private Messenger::Host {
 public:
  // A rank's memory, as MPI_Win_shared_query gives it.
  struct Extent {
    std::byte* base = nullptr;
    Displacement bytes = 0;
    Displacement unit = 1;
  };

  // creation.cpp

  // Collective. Where the window allocates the memory, `own.base` is ignored and `alignment` applies.
  Window(Flavor flavor, const Extent& own, const Info& hints, Communicator& parent,
         std::size_t alignment = 1);

  // window.cpp

  // Collective. It also releases the program's reference.
  void free();

  Flavor flavor() const { return flavor_; }
  const Communicator& communicator() const { return *comm_; }
  const Extent& own() const { return own_; }
  // Empty if this process cannot load from and store to the rank's memory.
  Extent shared_extent(int rank) const;

  // The hints in effect, as a new object.
  Ref<Info> info() const;
  void set_info(const Info& hints);

  void attach(std::byte* base, std::size_t bytes);
  void detach(const std::byte* base);

  // epochs.cpp

  void fence(bool opens_epoch);

  void post(const Group& origins);
  void start(const Group& targets);
  void complete();
  void wait();
  bool test();

  // locks.cpp

  // Unless `checked`, the program promises that nobody holds or wants a conflicting lock.
  void lock(LockType type, int rank, bool checked);
  void unlock(int rank);
  void lock_all(bool checked);
  void unlock_all();

  // The rank is any_source for all of them.
  void flush(int rank) {
    flush_messages(rank, &Messenger::flush);
    sync();
  }
  void flush_locally(int rank) {
    flush_messages(rank, &Messenger::flush_locally);
    batch_.finish();
    stay_responsive();
  }
  void sync() {
    batch_.finish();
    __sync_synchronize();
    stay_responsive();
  }

  // routing.cpp

  // Where a location's bytes are, if nothing keeps the caller from simply using them. Otherwise null.
  std::byte* find_directly(const Location& at, std::size_t bytes) const {
    if (at.rank == proc_null) return nullptr;
    const Member& member = members_[at.rank];
    std::size_t offset = 0;
    if (member.direct == nullptr || !is_open(member) || !at.type->is_dense() || bytes != at.bytes() ||
        __builtin_mul_overflow(at.displacement, member.unit, &offset)) {
      return nullptr;
    }
    offset += at.type->true_lower_bound();
    return bytes != 0 && offset < member.bytes && bytes <= member.bytes - offset ? member.direct + offset
                                                                                 : nullptr;
  }
  // A put or get at what find_directly() has found.
  void copy_mapped(transport::Direction direction, int rank, std::byte* target, std::span<std::byte> local) {
    if (local.size() >= shortest_swept) [[unlikely]]
      return copy_much(direction, rank, target, local);
    direction == transport::Direction::write ? move_bytes(target, local.data(), local.size())
                                             : move_bytes(local.data(), target, local.size());
  }
  // For a rank on this node.
  SpinLock& update_lock(int rank) const { return members_[rank].control->updating; }

  // Starts any operation. If it is not over yet and `wants_request`, returns its request.
  Request* issue(const Operation& operation, const Location& at, bool wants_request);
  // Throws unless the rank, or any rank for any_source, is locked.
  void require_passive_epoch(int rank) const {
    const Epoch epoch = epoch_.load(std::memory_order_relaxed);
    if (epoch == Epoch::lock_all || rank == proc_null) return;
    if (epoch != Epoch::lock || (rank != any_source && !is_open(members_[rank]))) fail_not_locked(rank);
  }

  std::string name;
  Ref<Errhandler> errhandler = Errhandler::fatal();
  AttributeSet attributes;
  // MPI_WIN_DISP_UNIT, which the program gets a pointer to.
  int unit_attribute = 1;

 private:
  friend class WindowBuilder;

  // This rank's access epoch. One that a fence offers begins only with its first operation.
  enum class Epoch : std::uint8_t { none, fence_offered, start, lock, fence, lock_all };
  // This rank's right to a target. From `posted` on, it may be accessed.
  enum class Access : std::uint8_t { none, awaited, posted, shared, exclusive, unchecked };

  // A rank of the window, as this process sees it.
  struct Member {
    // Its first byte, if that is host memory that this process has mapped.
    std::byte* direct = nullptr;
    std::size_t bytes = 0;
    Displacement unit = 1;
    // Null for a rank that shares no memory with this one, as `alarm` is.
    Control* control = nullptr;
    std::atomic<Access> access = Access::none;
    Route route = Route::messages;
    // Its first byte in its own process.
    std::byte* address = nullptr;
    transport::shm::Alarm* alarm = nullptr;
  };

  // A location, resolved.
  struct Target {
    Route route;
    // With this process's addresses if the route is `mapped`, and else with the target's.
    Buffer buffer;
    // The same with the target's addresses.
    Buffer remote;
    std::shared_ptr<std::byte> mapping;
  };

  bool is_open(const Member& member) const {
    return epoch_.load(std::memory_order_relaxed) >= Epoch::fence ||
           member.access.load(std::memory_order_acquire) >= Access::posted;
  }
  bool is_passive() const {
    const Epoch epoch = epoch_.load(std::memory_order_relaxed);
    return epoch == Epoch::lock || epoch == Epoch::lock_all;
  }
  Lane& lane() const { return comm_->lane(); }
  Control& own_control() const { return *members_[comm_->rank()].control; }
  ProcessId process_of(int rank) const { return comm_->group().process(rank); }
  void require_dynamic() const;

  void flush_messages(int rank, void (Messenger::*flush)(int)) {
    require_passive_epoch(rank);
    if (!messenger_.is_in_use() || rank == proc_null) [[likely]]
      return;
    const Guard guard(lane().mutex);
    (messenger_.*flush)(rank);
  }
  // A program may poll a window in a loop while other ranks need its progress, or its core.
  void stay_responsive() {
    const unsigned calls = quiet_calls_.load(std::memory_order_relaxed) + 1;
    quiet_calls_.store(calls, std::memory_order_relaxed);
    if ((calls & progress_mask_) == 0) [[unlikely]]
      make_progress();
  }
  void make_progress();
  // Throws if a fault has struck the window. Needs no lock.
  void require_health() const {
    if (faults::any()) [[unlikely]]
      check_health();
  }
  void check_health() const;
  // Needs the lane's lock.
  template <class Done>
  void wait_until(Done done) {
    lane().wait_until(done, &comm_->health);
  }

  [[noreturn, gnu::cold]] void fail_not_locked(int rank) const;
  [[noreturn, gnu::cold]] void fail_in_epoch() const;
  void require_no_epoch() const;
  bool can_targets_refuse() const;
  void synchronize_all();
  // These need the lane's lock.
  std::vector<int> ranks_of(const Group& group) const;
  bool signal(int rank, Signal signal);
  void signal_after_operations(int rank, Signal last);
  bool signal_directly(const Member& member, Signal signal, int from);
  void acquire(int rank, Signal attempt);
  void await_post(int rank);
  bool finish_exposure(bool blocking);
  void wake_all() const;

  void open(int rank);
  Target resolve(const Location& at);
  Target resolve_attached(int rank, const Buffer& remote);
  bool goes_by_message(const Operation& operation, const Target& target) const;
  bool has_messages_for(int rank);
  transport::Endpoint& endpoint_to(int rank);
  void copy_much(transport::Direction direction, int rank, std::byte* target, std::span<std::byte> local);
  bool copy_jointly(const Operation& operation, const Buffer& target, int rank);
  void cross_over(const Operation& operation, const Buffer& target, int rank);
  void serve(const Operation& operation, const Buffer& target) override;
  bool serve(Signal signal, int from) override;

  std::atomic<Epoch> epoch_ = Epoch::none;
  Flavor flavor_;
  std::vector<Member> members_;
  std::atomic<unsigned> quiet_calls_ = 0;
  unsigned progress_mask_ = 31;

  Ref<Communicator> comm_;
  Extent own_;
  Ref<Info> hints_;
  // The node's Controls, and its ranks' memory if the window allocated that.
  transport::shm::Mapping node_memory_;
  std::vector<std::shared_ptr<std::byte>> mapped_blocks_;
  std::optional<Attachments> attachments_;
  // By rank, if any is reached by cross-memory attach.
  std::vector<Recipient> recipients_;
  Batch batch_;
  Messenger messenger_;
  bool attends_inbox_ = false;
  bool is_on_one_node_ = true;
  // Some rank has memory that is not mapped by all, so active-target operations may come as messages.
  bool has_private_memory_ = false;

  // The lane's lock guards these.
  std::uint64_t fences_ = 0;
  int locks_ = 0;
  bool holds_all_locks_ = false;
  std::vector<int> started_;
  bool is_exposed_ = false;
  std::uint64_t expected_completions_ = 0;
};

}  // namespace skua::rma
