#include "mpi/check/operation.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "mpi/base/copy_bytes.hpp"
#include "mpi/base/scratch.hpp"
#include "mpi/check/signature.hpp"
#include "mpi/datatype/runs.hpp"

namespace skua::check {
namespace {

struct Claim {
  const Region* region;
  const Operation* owner;
};

// The memory that pending operations write, by its lowest address. No two claims share a byte.
struct Claims {
  using List =
      std::multimap<std::uintptr_t, Claim, std::less<>, Recycler<std::pair<const std::uintptr_t, Claim>>>;

  auto& like(const Region& region) { return region.has_gaps() ? gapped : solid; }

  OptionalMutex mutex;
  List solid;
  List gapped;
};

Claims& claims = *new Claims;
std::atomic<int> hiding_operations = 0;

std::string describe(const Buffer& buffer) {
  return concat(Signature(buffer).describe(), " at ", static_cast<const void*>(buffer.address));
}

// Needs the lock.
[[gnu::noinline]] void refuse_overlap(const Region& region, const Operation& newcomer) {
  const auto compare = [&](const Claim& claim) {
    const std::optional<std::uintptr_t> shared = region.byte_shared_with(*claim.region);
    if (!shared) return;
    const bool is_own = claim.owner == &newcomer;
    report(Topic::overlaps,
           concat(is_own ? "two blocks of one receive buffer" : "two pending receives", " overlap at ",
                  reinterpret_cast<const void*>(*shared)),
           {{claim.owner->origin, concat(is_own ? "receives " : "has yet to complete, and receives ",
                                         describe(claim.region->buffer()))},
            {newcomer.origin, concat("receives ", describe(region.buffer()))}});
  };
  const auto [begin, end] = region.hull();
  auto solid = claims.solid.upper_bound(begin);
  if (solid != claims.solid.begin()) --solid;
  for (; solid != claims.solid.end() && solid->first < end; ++solid) compare(solid->second);
  for (auto gapped = claims.gapped.begin(); gapped != claims.gapped.end() && gapped->first < end; ++gapped)
    compare(gapped->second);
}

[[gnu::noinline]] std::size_t hash_of(const Buffer& buffer) {
  const auto hash = [](const std::byte* data, std::size_t bytes) {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(data), bytes});
  };
  std::optional<memcheck::Muted> muted;
  if (memcheck::is_running) muted.emplace();
  std::size_t sum = 0;
  if (buffer.is_plain()) {
    sum = hash(buffer.data(), buffer.bytes());
  } else {
    const Scratch piece(std::min(buffer.bytes(), buffer.device != nullptr ? 4 * MiB : 32 * KiB));
    for (std::size_t offset = 0; offset < buffer.bytes(); offset += piece.size()) {
      const std::size_t bytes = std::min(piece.size(), buffer.bytes() - offset);
      pack(buffer, offset, {piece.data(), bytes});
      sum = 31 * sum + hash(piece.data(), bytes);
    }
  }
  // Undefined bytes, such as padding, do not change by themselves either.
  if (muted) memcheck::mark_defined(&sum, sizeof sum);
  return sum;
}

std::size_t checksum_of(const Buffer& buffer) {
  std::size_t word = 0;
  if (buffer.bytes() > sizeof word || !buffer.is_plain() || memcheck::is_running) return hash_of(buffer);
  copy_bytes(&word, buffer.data(), buffer.bytes());
  return word;
}

// Reading it would crash. The C library gives back only large blocks, so others are spared the system call.
bool is_unmapped(const Buffer& buffer) {
  if (!buffer.is_plain() || buffer.bytes() < 64 * KiB) return false;
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(buffer.data()) % getpagesize();
  // Memcheck takes this call for a read of whole pages.
  const memcheck::Muted muted;
  return msync(buffer.data() - lead, lead + buffer.bytes(), MS_ASYNC) != 0 && errno == ENOMEM;
}

bool has_changed(const Buffer& buffer, std::size_t checksum) try {
  return is_unmapped(buffer) || checksum_of(buffer) != checksum;
} catch (const Error&) {
  // Device memory that has been freed.
  return true;
}

[[noreturn, gnu::noinline]] void report_change(const Origin& origin, const Buffer& sent) {
  report(Topic::changes, "a send buffer was changed or freed before its request was completed",
         {{origin, concat("sends ", describe(sent))},
          {Origin::of(*UserCall::current()), "completes the request"}});
}

[[gnu::noinline]] void tell_memcheck(const Buffer& buffer, void (*request)(const void*, std::size_t)) {
  if (buffer.device != nullptr) return;
  for_each_run(*buffer.type, 0, buffer.bytes(), [&](Displacement offset, std::size_t length) {
    request(Buffer::displace(buffer.address, offset), length);
  });
}

}  // namespace

void Operation::reads(const Buffer& buffer) {
  if (buffer.bytes() == 0) return;
  sent_.add(buffer);
  if (!buffer.type->is_predefined()) types_.emplace_back(buffer.type);
}

void Operation::writes(const Buffer& buffer) try {
  if (buffer.bytes() == 0) return;
  written_.add(buffer);
  if (!buffer.type->is_predefined()) types_.emplace_back(buffer.type);
} catch (const Error&) {
  // The buffer is said to reach past 2^63 bytes, which is harmless while the message is short.
  return;
}

void Operation::claim() {
  if (has_claims_ || written_.empty() || !is_checked(Topic::overlaps)) return;
  const Guard guard(claims.mutex);
  for (const Region& region : written_) {
    if (!claims.solid.empty() || !claims.gapped.empty()) refuse_overlap(region, *this);
    claims.like(region).emplace(region.hull().begin, Claim{&region, this});
  }
  has_claims_ = true;
  ++claimants_;
}

void Operation::drop_claims() {
  if (!std::exchange(has_claims_, false)) return;
  const Guard guard(claims.mutex);
  --claimants_;
  for (const Region& region : written_) {
    auto& list = claims.like(region);
    auto claim = list.lower_bound(region.hull().begin);
    while (claim->second.region != &region) ++claim;
    list.erase(claim);
  }
}

[[gnu::noinline]] void Operation::check_memory() const {
  if (!memcheck::is_running) return;
  for (const Sent& sent : sent_) {
    const bool needs_values = is_checked(Topic::undefined) && Signature(sent.buffer).has_no_padding();
    tell_memcheck(sent.buffer, needs_values ? memcheck::require_defined : memcheck::require_accessible);
  }
  for (const Region& region : written_) tell_memcheck(region.buffer(), memcheck::require_accessible);
}

[[gnu::flatten]] void Operation::watch() {
  claim();
  if (memcheck::is_running) check_memory();
  is_pending_ = true;
  if (is_checked(Topic::changes)) {
    for (Sent& sent : sent_) sent.checksum = checksum_of(sent.buffer);
  }
  if (!memcheck::is_running || !has_claims_) return;
  ++hiding_operations;
  for (const Region& region : written_) tell_memcheck(region.buffer(), memcheck::mark_inaccessible);
}

[[gnu::flatten]] void Operation::conclude() {
  for (const Sent& sent : sent_) {
    if (is_pending_ && is_checked(Topic::changes) && has_changed(sent.buffer, sent.checksum))
      report_change(origin, sent.buffer);
  }
  release();
}

void Operation::release() {
  if (std::exchange(is_pending_, false) && memcheck::is_running && has_claims_) {
    for (const Region& region : written_) tell_memcheck(region.buffer(), memcheck::mark_defined);
    --hiding_operations;
  }
  drop_claims();
}

std::optional<Origin> Operation::writer_of(const Buffer& buffer) {
  const Guard guard(claims.mutex);
  for (const auto* list : {&claims.solid, &claims.gapped}) {
    for (const auto& [address, claim] : *list) {
      const Buffer& claimed = claim.region->buffer();
      if (claimed.address == buffer.address && claimed.type == buffer.type) return claim.owner->origin;
    }
  }
  return std::nullopt;
}

bool Operation::hides_buffers() { return hiding_operations != 0; }

}  // namespace skua::check
