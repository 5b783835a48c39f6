#include "mpi/coll/offload/offer.hpp"

#include <bit>
#include <bitset>
#include <cstring>
#include <map>
#include <mutex>

#include "accelerator/device.hpp"
#include "mpi/base/hash.hpp"
#include "mpi/coll/algorithms/algorithms.hpp"

namespace skua::coll::offload {
namespace {

constinit std::mutex ids_mutex;
constinit std::bitset<Library::team_ids> ids_in_use;

// A slot's team, and what its ranks have found out together.
class Membership : public Extension {
 public:
  ~Membership() override { leave(); }

  bool claim(unsigned id) {
    const std::lock_guard lock(ids_mutex);
    if (ids_in_use[id]) return false;
    ids_in_use.set(id_.emplace(id));
    return true;
  }
  void leave() {
    team.reset();
    const std::lock_guard lock(ids_mutex);
    if (id_) ids_in_use.reset(*std::exchange(id_, std::nullopt));
  }

  // Null if there was no id to be had.
  std::unique_ptr<offload::Team> team;
  // Whether the component takes jobs of a sort. It may decline some for reasons of its own.
  std::map<std::tuple<Kind, Memory, Operator, Primitive, int>, bool> verdicts;
  bool is_out_of_step = false;

 private:
  std::optional<unsigned> id_;
};

[[noreturn]] void fail_to(const char* action) {
  fail(ErrorClass::other, "the coll component could not ", action, ": ", library->failure());
}

// A failure leaves the other ranks inside the component, so there is no falling back from it.
Task form_team(const Call& call, offload::Team& team) {
  for (Progress progress = Progress::pending; progress != Progress::done;) {
    Allgather* wanted = nullptr;
    co_await call.until([&] {
      if (progress == Progress::pending && wanted == nullptr) progress = team.form(wanted);
      return progress != Progress::pending || wanted != nullptr;
    });
    if (progress == Progress::failed) fail_to("form a team");
    if (wanted == nullptr) continue;
    const Buffer own = Buffer::of_bytes(wanted->own, wanted->bytes);
    const Blocks all(Buffer::of_bytes(wanted->all, wanted->bytes));
    std::memmove(all[call.rank].address, own.address, own.bytes());
    const std::vector<std::size_t> bounds = even_bounds(call.size * own.bytes(), 1, call.size);
    co_await algorithms::dissemination_allgather(call, all.whole(call.size), bounds);
    wanted->is_done = true;
  }
}

// Hashing finds an id with no count that communicators made at the same time would have to share.
Task join(const Call& call, Membership& membership) {
  constexpr int most_attempts = 8;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const unsigned id = mix(mix(call.port.context(), call.tag), attempt) % Library::team_ids;
    bool is_free = membership.claim(id);
    co_await algorithms::agree(call, is_free);
    if (is_free) {
      std::unique_ptr<offload::Team> team = library->create_team(id, call.rank, call.size);
      if (!team) fail_to("create a team");
      co_await form_team(call, *team);
      membership.team = std::move(team);
      co_return;
    }
    membership.leave();
  }
}

// Whether a buffer, if there is one, can be used where it lies on a GPU of this kind.
bool is_ready(const OptionalBuffer& buffer, std::size_t bytes, Memory kind) {
  if (!buffer) return true;
  if (buffer->device == nullptr || !buffer->is_dense() || buffer->bytes() != bytes) return false;
  const std::optional<accelerator::NativeMemory> memory = buffer->device->describe(buffer->data(), bytes);
  return memory && memory->gpu.kind == kind;
}

// Ranks may differ in their kind of memory, and finding that they do not takes an allreduce.
Task choose_memory(const Call& call, const Offer& offer, Memory& memory) {
  constexpr std::size_t worth_asking = 64 * KiB;
  if (std::max(offer.in_bytes, offer.out_bytes) < worth_asking) co_return;
  const auto has = [&](Memory kind) {
    return is_ready(offer.input, offer.in_bytes, kind) && is_ready(offer.output, offer.out_bytes, kind);
  };
  std::array all{has(Memory::cuda), has(Memory::rocm)};
  co_await algorithms::agree(call, std::as_writable_bytes(std::span(all)));
  memory = all[0] ? Memory::cuda : all[1] ? Memory::rocm : Memory::host;
}

// A buffer as `bytes` packed bytes in the memory that the ranks have agreed on.
class Operand {
 public:
  Operand(const OptionalBuffer& buffer, std::size_t bytes, Memory memory) : buffer_(buffer) {
    if (buffer && memory == Memory::host && (!buffer->is_plain() || buffer->bytes() != bytes))
      staged_ = Scratch(bytes);
  }

  std::byte* data() const { return !buffer_ ? nullptr : is_staged() ? staged_.data() : buffer_->data(); }
  void load(const Call& call) const {
    if (!is_staged()) return;
    const std::size_t bytes = fit(call, buffer_->bytes(), staged_.size());
    pack(*buffer_, 0, staged_.span().first(bytes));
    std::ranges::fill(staged_.span().subspan(bytes), std::byte{});
  }
  void store() const {
    if (is_staged()) unpack(*buffer_, 0, staged_.span());
  }

 private:
  bool is_staged() const { return staged_.data() != nullptr; }

  const OptionalBuffer& buffer_;
  Scratch staged_;
};

// The first job of each sort is prepared on trial, and the ranks compare how that went.
Task prepare(const Call& call, Membership& membership, const Job& job,
             std::unique_ptr<Operation>& operation) {
  const auto sort =
      std::tuple(job.kind, job.memory, job.op, job.primitive, static_cast<int>(std::bit_width(job.in_bytes)));
  if (const auto known = membership.verdicts.find(sort); known != membership.verdicts.end()) {
    if (!known->second) co_return;
    operation = membership.team->prepare(job);
    if (!operation) fail_to("prepare a collective");
    co_return;
  }
  operation = membership.team->prepare(job);
  std::array all{operation != nullptr, operation == nullptr};
  co_await algorithms::agree(call, std::as_writable_bytes(std::span(all)));
  const auto [all_can, none_can] = all;
  membership.verdicts[sort] = all_can;
  membership.is_out_of_step = !all_can && !none_can;
  if (!all_can) operation.reset();
}

Task finish(const Call& call, Operation& operation) {
  Progress progress = Progress::pending;
  co_await call.until([&] { return (progress = operation.test()) != Progress::pending; });
  if (progress == Progress::failed) fail_to("complete a collective");
}

// UCC 1.8 reports ranks that cannot reach each other in a broadcast, but its allreduce then seems to succeed.
Task check_reach(const Call& call, Membership& membership) {
  std::byte greeting{};
  const Job job{.kind = Kind::bcast, .in_bytes = 1, .out = &greeting, .out_bytes = 1};
  std::unique_ptr<Operation> operation;
  co_await prepare(call, membership, job, operation);
  if (!operation) co_return;
  if (!operation->start()) fail_to("reach the other ranks");
  co_await finish(call, *operation);
}

}  // namespace

Task try_to_run(const Call& call, const Offer& offer, Ticket& ticket, bool& is_done) {
  const Busy busy;
  ExtensionSlot& slot = call.series->offload.membership;
  const bool is_first = !slot;
  if (is_first) slot = std::make_unique<Membership>();
  auto& membership = static_cast<Membership&>(*slot);
  if (is_first) co_await join(call, membership);
  if (is_first && membership.team) co_await check_reach(call, membership);
  if (!membership.team || membership.is_out_of_step) co_return;

  Job job{.kind = offer.kind, .in_bytes = offer.in_bytes, .out_bytes = offer.out_bytes, .root = offer.root};
  if (offer.reducer != nullptr) {
    job.op = offer.reducer->op().kind();
    job.primitive = offer.reducer->type().primitive();
  }
  co_await choose_memory(call, offer, job.memory);
  const Operand input(offer.input, offer.in_bytes, job.memory);
  const Operand output(offer.output, offer.out_bytes, job.memory);
  job.in = input.data();
  job.out = output.data();
  std::unique_ptr<Operation> operation;
  co_await prepare(call, membership, job, operation);
  if (!operation) co_return;

  input.load(call);
  if (!offer.input && offer.kind != Kind::bcast) output.load(call);
  if (!operation->start()) fail_to("start a collective");
  ticket.pass_on();
  co_await finish(call, *operation);
  output.store();
  add_to(Statistic::offloaded_collectives);
  is_done = true;
}

}  // namespace skua::coll::offload
