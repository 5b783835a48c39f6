#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpi/base/memcheck.hpp"
#include "mpi/check/mostly_one.hpp"
#include "mpi/check/origin.hpp"
#include "mpi/check/overlap.hpp"
#include "mpi/check/recycling.hpp"
#include "mpi/core/observer.hpp"

namespace skua::check {

// The buffers of one call, which belong to MPI until the program learns that the operation is complete.
// Only the thread that holds its request uses one.
class Operation : public Recycled {
 public:
  explicit Operation(const Origin& origin) : origin(origin) {}
  ~Operation() {
    if (is_pending_ || has_claims_) release();
  }
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  // False for a blocking call that writes one buffer, if there is nothing to check its buffers against.
  static bool is_needed_by(const UserCall& call) {
    return call.gives_request || threads_enabled || memcheck::is_running || claimants_ != 0;
  }

  void reads(const Buffer& buffer);
  void writes(const Buffer& buffer);

  // For a blocking call. The first reports an overlap, and the second has Memcheck look at the buffers.
  void claim();
  void check_memory() const;

  // For a request, when it has been started.
  void watch();
  bool is_pending() const { return is_pending_; }
  // Reports a change in what is sent, and gives the buffers back.
  void conclude();
  // Only gives them back.
  void release();

  // The pending operation that writes a buffer.
  static std::optional<Origin> writer_of(const Buffer& buffer);
  // Whether Memcheck takes some buffer for inaccessible, which MPI itself must still be let into.
  static bool hides_buffers();

  const Origin& origin;
  bool is_collective = false;

 private:
  void drop_claims();

  struct Sent {
    explicit Sent(const Buffer& sent) : buffer{sent.address, sent.count, sent.type, sent.device} {}

    Buffer buffer;
    std::size_t checksum = 0;
  };

  // The operations that have claims. It is under their lock.
  [[gnu::visibility("hidden")]] static inline std::size_t claimants_ = 0;

  MostlyOne<Sent> sent_;
  MostlyOne<Region> written_;
  std::vector<Ref<const Datatype>> types_;
  bool is_pending_ = false;
  bool has_claims_ = false;
};

// What is kept for the length of a UserCall.
struct CheckedCall final : Extension, Recycled {
  // These make it on first use.
  static CheckedCall& of(UserCall& call) {
    if (!call.checks) call.checks = std::make_unique<CheckedCall>();
    return static_cast<CheckedCall&>(*call.checks);
  }
  static Operation& operation_of(UserCall& call) {
    std::unique_ptr<Operation>& operation = of(call).operation;
    if (!operation) operation = std::make_unique<Operation>(Origin::of(call));
    return *operation;
  }

  std::unique_ptr<Operation> operation;
  // Once it has been found on the stack, which is slow.
  const Site* site = nullptr;
  // Whether the call is a collective, or ends one.
  bool has_collective = false;
  std::optional<memcheck::Muted> muted;
};

}  // namespace skua::check
