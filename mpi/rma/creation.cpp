// How the ranks of a new window share its memory and learn their routes to one another.

#include <unistd.h>

#include <algorithm>

#include "mpi/base/parameters.hpp"
#include "mpi/coll/collectives.hpp"
#include "mpi/comm/creation.hpp"
#include "mpi/core/memory_kinds.hpp"
#include "mpi/rma/window.hpp"
#include "transport/processes.hpp"
#include "transport/shm/heap.hpp"

namespace skua::rma {

using transport::shm::SegmentAddress;
using transport::shm::SharedFile;

// Three exchanges: what each rank brings, where its node's memory is, and how mapping that went.
class WindowBuilder {
 public:
  WindowBuilder(Window& window, Communicator& parent) : window_(window), parent_(parent) {}

  void build(const Info& hints, std::size_t alignment) {
    wants_network_atomics_ = hints.get(network_atomics_key) == "true";
    offers_ = exchange(make_offer(hints.get("alloc_shared_noncontig") == "true", alignment));
    find_neighbours();

    // The file is closed once all have mapped it, so a window holds no descriptor.
    std::optional<SharedFile> file;
    const auto addresses = agree<SegmentAddress>([&] {
      const std::size_t bytes = lay_out();
      if (parent_.rank() != neighbours_.front()) return SegmentAddress{};
      auto segment = file.emplace().append(bytes, SharedFile::Backing::on_first_touch);
      window_.node_memory_ = std::move(segment.mapping);
      return segment.address;
    });
    adopt(agree<Arrival>([&] {
      if (!file) window_.node_memory_ = transport::shm::Mapping(addresses[neighbours_.front()]);
      return choose_routes();
    }));
  }

 private:
  // Open MPI's name for the promise that accumulates are mostly of one element.
  static constexpr const char* network_atomics_key = "acc_single_intrinsic";

  struct Offer {
    Region region;
    std::size_t bytes;
    Displacement unit;
    std::size_t alignment;
    bool shares_memory;
    bool may_spread_out;
    transport::RemoteMemory inbox;
  };

  struct Arrival {
    // Where the rank has mapped its node's memory.
    std::byte* node_memory;
    Route worst_route;
  };

  bool allocates() const { return window_.flavor_ == Flavor::allocate || window_.flavor_ == Flavor::shared; }

  Offer make_offer(bool spread_out, std::size_t alignment) const {
    const Window::Extent& own = window_.own_;
    Offer offer{.region = Region::of(own.base, allocates() ? 0 : own.bytes),
                .bytes = static_cast<std::size_t>(own.bytes),
                .unit = own.unit,
                .alignment = alignment,
                .shares_memory = window_.flavor_ == Flavor::shared ||
                                 (*parameters().rma_shared_memory &&
                                  transport::this_process().card().uses_shared_memory != 0),
                .may_spread_out = spread_out};
    const bool is_private = window_.flavor_ == Flavor::dynamic ||
                            (offer.region.bytes != 0 && offer.region.memory.block_bytes == 0);
    // An inbox is for all windows, and an origin that died in it would leave it of no use to any.
    if (is_private && !faults::are_tolerated && parent_.size() > 1 &&
        !transport::node_load().is_oversubscribed()) {
      offer.inbox =
          transport::shm::heap().describe(reinterpret_cast<std::byte*>(&Inbox::own()), sizeof(Inbox));
    }
    return offer;
  }

  template <class T>
  std::vector<T> exchange(const T& own) {
    std::vector<T> all(parent_.size());
    coll::allgather(coll::Form::blocking, Buffer::of_bytes(&own, sizeof own),
                    coll::Blocks(Buffer::of_bytes(all.data(), sizeof own)), parent_);
    return all;
  }

  // Exchanges what `step` returns. If it throws on any rank, this throws on all.
  template <class T>
  std::vector<T> agree(auto step) {
    std::pair<T, ErrorClass> own{};
    std::optional<Error> failure;
    try {
      own.first = step();
    } catch (const Error& error) {
      own.second = failure.emplace(error).error_class();
    }
    std::vector<T> values;
    for (const auto& [value, error_class] : exchange(own)) {
      if (failure) throw Error(*failure);
      if (error_class != ErrorClass::success) {
        fail(error_class, "rank ", values.size(), " could not set up the window's shared memory");
      }
      values.push_back(value);
    }
    return values;
  }

  transport::Process& process(int rank) const { return transport::process(window_.process_of(rank)); }

  void find_neighbours() {
    const int own = parent_.rank();
    for (int rank = 0; rank < parent_.size(); ++rank) {
      const bool both_share = offers_[rank].shares_memory && offers_[own].shares_memory;
      if (rank == own || (both_share && transport::is_on_this_node(window_.process_of(rank))))
        neighbours_.push_back(rank);
    }
    window_.is_on_one_node_ = std::ssize(neighbours_) == parent_.size();
    if (window_.flavor_ == Flavor::shared && !window_.is_on_one_node_) {
      fail(ErrorClass::rma_shared, "only ", neighbours_.size(), " of the communicator's ", parent_.size(),
           " ranks are on this node; split it with MPI_COMM_TYPE_SHARED");
    }
    const auto may_spread_out = [](const Offer& offer) { return offer.may_spread_out; };
    is_contiguous_ =
        window_.flavor_ == Flavor::shared && !std::all_of(offers_.begin(), offers_.end(), may_spread_out);
    if (window_.flavor_ == Flavor::shared) {
      window_.hints_->set("alloc_shared_noncontig", is_contiguous_ ? "false" : "true");
    }
  }

  // Plans the node's memory, Controls first, and returns its size.
  std::size_t lay_out() {
    constexpr std::size_t most_bytes = std::size_t{1} << 56;
    const auto page = static_cast<std::size_t>(getpagesize());
    std::size_t end = neighbours_.size() * Control::bytes(parent_.size());
    bool follows_data = false;
    for (const int rank : allocates() ? neighbours_ : std::vector<int>()) {
      Offer& offer = offers_[rank];
      if (offer.bytes > most_bytes || offer.alignment > most_bytes || end > most_bytes) {
        fail(ErrorClass::no_mem, "cannot allocate the ", offer.bytes, " bytes that rank ", rank, " asks for");
      }
      if (is_contiguous_ && (follows_data || offer.bytes == 0)) offer.alignment = 1;
      // Pages of its own lie near the rank that touches them.
      if (!is_contiguous_)
        offer.alignment = std::max(offer.alignment, offer.bytes < page ? cache_line : page);
      end = round_up(end, std::min(offer.alignment, page));
      offsets_.push_back(end);
      // Only the rank itself knows how its mapping is aligned beyond a page.
      end += offer.bytes + (offer.alignment > page ? offer.alignment : 0);
      follows_data |= offer.bytes != 0;
    }
    return end;
  }

  Arrival choose_routes() {
    std::byte* next_control = window_.node_memory_.data();
    for (const int rank : neighbours_) {
      Window::Member& member = window_.members_[rank];
      member.control = reinterpret_cast<Control*>(next_control);
      next_control += Control::bytes(parent_.size());
      member.alarm = &process(rank).neighbour().mailbox().alarm;
      member.route = route_to(rank);
    }
    Route worst = Route::mapped;
    for (const Window::Member& member : window_.members_) worst = std::max(worst, member.route);
    return {window_.node_memory_.data(), worst};
  }

  // For a dynamic window, the route to memory that cannot be mapped.
  Route route_to(int rank) {
    const Region& region = offers_[rank].region;
    const bool is_dynamic = window_.flavor_ == Flavor::dynamic;
    if (region.is_on_device) return rank == parent_.rank() ? Route::mapped : Route::messages;
    if (region.bytes == 0 && (!is_dynamic || rank == parent_.rank())) return Route::mapped;
    transport::shm::Neighbour& neighbour = process(rank).neighbour();
    if (std::shared_ptr<std::byte> mapped = neighbour.map(region.memory)) {
      window_.members_[rank].direct = mapped.get();
      window_.mapped_blocks_.push_back(std::move(mapped));
      return Route::mapped;
    }
    if (!neighbour.allows_cross_memory()) return Route::messages;
    const Window::Member& member = window_.members_[rank];
    window_.recipients_.resize(parent_.size());
    window_.recipients_[rank] = {.pid = process(rank).card().contact.mailbox.pid,
                                 .updating = &member.control->updating,
                                 .inbox = neighbour.map(offers_[rank].inbox),
                                 .alarm = member.alarm};
    return Route::cross_memory;
  }

  void adopt(const std::vector<Arrival>& arrivals) {
    Route worst = Route::mapped;
    for (int rank = 0; rank < parent_.size(); ++rank) {
      Window::Member& member = window_.members_[rank];
      member.bytes = offers_[rank].bytes;
      member.unit = offers_[rank].unit;
      member.address = reinterpret_cast<std::byte*>(offers_[rank].region.start());
      worst = std::max(worst, arrivals[rank].worst_route);
      if (member.route != Route::cross_memory) continue;
      Recipient& recipient = window_.recipients_[rank];
      const Displacement offset =
          reinterpret_cast<std::byte*>(recipient.updating) - window_.node_memory_.data();
      recipient.updating_there = reinterpret_cast<SpinLock*>(arrivals[rank].node_memory + offset);
    }
    if (allocates()) place_allocations(arrivals);
    if (!window_.is_on_one_node_ && window_.flavor_ != Flavor::dynamic) open_network();
    window_.has_private_memory_ = worst != Route::mapped;
    window_.attends_inbox_ = offers_[parent_.rank()].inbox.address != 0;
    const Guard guard(window_.lane().mutex);
    if (window_.attends_inbox_) Inbox::begin_attending(window_.lane());
    if (worst != Route::messages) return;
    window_.progress_mask_ = 0;
    window_.messenger_.begin_serving();
  }

  void open_network() {
    const Window::Extent& own = window_.own_;
    std::unique_ptr<NetworkAccess> network = NetworkAccess::open(
        *window_.comm_, Buffer::of(own.base, own.bytes, Datatype::byte()), wants_network_atomics_);
    const bool has_atomics = network && network->has_atomics();
    window_.hints_->set(network_atomics_key, has_atomics ? "true" : "false");
    for (Window::Member& member : has_atomics ? window_.members_ : std::span<Window::Member>()) {
      member.direct = nullptr;
      member.route = Route::messages;
    }
    window_.messenger_.use(std::move(network));
  }

  void place_allocations(const std::vector<Arrival>& arrivals) {
    std::size_t next = 0;
    for (std::size_t place = 0; place < neighbours_.size(); ++place) {
      const int rank = neighbours_[place];
      Window::Member& member = window_.members_[rank];
      const auto start = reinterpret_cast<std::uintptr_t>(arrivals[rank].node_memory) + offsets_[place];
      if (!is_contiguous_ || offers_[rank].alignment > 1 || place == 0) {
        next = offsets_[place] + round_up(start, offers_[rank].alignment) - start;
      }
      if (is_contiguous_ || member.bytes != 0) member.direct = window_.node_memory_.data() + next;
      member.address = arrivals[rank].node_memory + next;
      next += member.bytes;
    }
    window_.own_.base = window_.members_[parent_.rank()].direct;
    if (window_.is_on_one_node_) return;
    const std::vector<std::byte*> bases = exchange(window_.own_.base);
    for (int rank = 0; rank < parent_.size(); ++rank) window_.members_[rank].address = bases[rank];
  }

  Window& window_;
  Communicator& parent_;
  std::vector<Offer> offers_;
  // The ranks that share memory with this one, and where each one's allocation may start in it.
  std::vector<int> neighbours_;
  std::vector<std::size_t> offsets_;
  bool is_contiguous_ = false;
  bool wants_network_atomics_ = false;
};

Window::Window(Flavor flavor, const Extent& own, const Info& hints, Communicator& parent,
               std::size_t alignment)
    : unit_attribute(std::in_range<int>(own.unit) ? static_cast<int>(own.unit) : undefined),
      flavor_(flavor),
      members_(parent.size()),
      comm_(comm::make_child(parent, parent.plan_child(parent.group()))),
      own_(own),
      hints_(make_ref<Info>()),
      messenger_(*comm_, *this) {
  if (faults::are_tolerated) comm_->health.follow(parent);
  set_info(hints);
  memory_kinds::keep_assertion(hints, *hints_);
  WindowBuilder(*this, parent).build(hints, alignment);
  if (flavor == Flavor::dynamic) attachments_.emplace(own_control());
}

}  // namespace skua::rma
