// The component transport_ofi: frames are messages on a reliable datagram endpoint of libfabric.

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <array>

#include "mpi/base/component.hpp"
#include "transport/network/passing_default.hpp"
#include "transport/ofi/inboxes.hpp"
#include "transport/ofi/link.hpp"

namespace skua::transport::ofi {
namespace {

class OfiWorker final : public Worker {
 public:
  bool start(Info info) {
    if (!station_.open(std::move(info))) return false;
    std::array<char, 256> name{};
    std::size_t size = name.size();
    if (!station_.succeeds(fi_getname(&station_.endpoint()->fid, name.data(), &size), "fi_getname"))
      return false;
    name_.assign(name.data(), size);
    return inboxes_.open();
  }

  Abilities abilities() const noexcept override {
    const fi_info& info = station_.info();
    const unsigned devices = Abilities::bit(MemoryKind::cuda) | Abilities::bit(MemoryKind::rocm);
    // A round trip on a socket costs as much as copying a megabyte while more arrives.
    return {.frame_limit = inboxes_.capacity(),
            .eager_limit = uses_sockets(info) ? MiB : 32 * KiB,
            .transfer_limit = std::min<std::size_t>(info.ep_attr->max_msg_size, 1024 * MiB),
            .sends_bodies_apart = !station_.demands(FI_MR_LOCAL) && info.tx_attr->iov_limit >= 2,
            .has_tails =
                uses_plain_sockets(info) && (info.caps & FI_TAGGED) != 0 && !station_.demands(FI_MR_LOCAL),
            .has_loans = false,
            .has_atomics = OfiLink::has_atomics(station_),
            .has_fragile_handshake = false,
            .memory_kinds = Abilities::bit(MemoryKind::host) | ((info.caps & FI_HMEM) != 0 ? devices : 0)};
  }

  std::string description() const noexcept override {
    return "libfabric " + std::to_string(FI_MAJOR(fi_version())) + '.' +
           std::to_string(FI_MINOR(fi_version())) + " (provider " + provider() + ')';
  }
  std::string address() const noexcept override { return protocol() + '\0' + name_; }
  const char* failure() const noexcept override { return station_.failure.c_str(); }

  std::unique_ptr<Link> connect(std::string_view address, bool, void*) noexcept override {
    const std::string_view theirs = address.substr(0, address.find('\0'));
    if (theirs != protocol()) {
      station_.failure = "it has " + std::string(theirs) + ", and this process has " + protocol() +
                         "; choose one with FI_PROVIDER";
      return nullptr;
    }
    const std::string name(address.substr(theirs.size() + 1));
    fi_addr_t entry = FI_ADDR_NOTAVAIL;
    const int inserted = fi_av_insert(station_.addresses(), name.data(), 1, &entry, 0, nullptr);
    if (!station_.succeeds(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "fi_av_insert")) return nullptr;
    return std::make_unique<OfiLink>(station_, entry, name_ < name);
  }

  std::unique_ptr<Registration> register_memory(const Memory& memory, bool for_others) noexcept override {
    return station_.register_memory(memory, for_others);
  }

  Outcome receive_tail(std::uint64_t tag, const Memory& into, Operation& operation) noexcept override {
    return station_.outcome(fi_trecv(station_.endpoint(), into.address, into.bytes, nullptr, FI_ADDR_UNSPEC,
                                     tag, 0, &Posted::begin(operation).context),
                            "fi_trecv");
  }
  void forgo_tail(Operation& operation) noexcept override {
    fi_cancel(&station_.endpoint()->fid, &Posted::of(operation).context);
  }

  void report_to(Listener& listener) noexcept override { listener_ = &listener; }

  // Inboxes are posted again only by the next poll, when the program has had its message.
  unsigned poll() noexcept override {
    inboxes_.post();
    std::array<fi_cq_msg_entry, 16> entries;
    const ssize_t count = fi_cq_read(station_.completions(), entries.data(), entries.size());
    if (count == -FI_EAVAIL) return take_failure() ? 1 : 0;
    for (ssize_t index = 0; index < count; ++index)
      finish(entries[index].op_context, entries[index].len, nullptr);
    return std::max<ssize_t>(count, 0);
  }

 private:
  const char* provider() const { return station_.info().fabric_attr->prov_name; }
  std::string protocol() const {
    return std::string("the provider ") + provider() + " with address format " +
           std::to_string(station_.info().addr_format);
  }

  bool take_failure() {
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(station_.completions(), &entry, 0) != 1) return false;
    // An injected frame has no operation to fail.
    if (entry.op_context != nullptr) finish(entry.op_context, 0, fi_strerror(entry.err));
    return true;
  }

  void finish(void* context, std::size_t bytes, const char* failure) {
    if (inboxes_.contains(context)) {
      const std::span frame = inboxes_.take(context, bytes);
      if (bytes >= head_bytes)
        listener_->on_frame(frame.first(head_bytes), frame.subspan(head_bytes), Loan::none);
      return;
    }
    auto& operation = *static_cast<Operation*>(context);
    delete Posted::of(operation).temporary;
    listener_->on_finished(operation, failure);
  }

  Station station_;
  Inboxes inboxes_{station_};
  std::string name_;
  Listener* listener_ = nullptr;
};

class OfiLibrary final : public Library {
 public:
  explicit OfiLibrary(bool wants_device_memory) : wants_device_memory_(wants_device_memory) {}

  std::unique_ptr<Worker> open_worker(std::string& reason) noexcept override {
    // What TCP may inject needs no request or completion, and goes to the kernel in one piece.
    const PassingDefault injection("FI_TCP_MAX_INJECT", std::to_string(OfiLink::longest_injection).c_str());
    Info info = choose_provider(wants_device_memory_, reason);
    if (!info) return nullptr;
    auto worker = std::make_unique<OfiWorker>();
    if (worker->start(std::move(info))) return worker;
    reason = worker->description() + " does not start: " + worker->failure();
    return nullptr;
  }

 private:
  bool wants_device_memory_;
};

}  // namespace
}  // namespace skua::transport::ofi

skua::ComponentOffer skua::skua_component_v1(const ComponentHost* host) noexcept {
  static transport::ofi::OfiLibrary library(host->parameter_number("network_device_direct") != 0);
  return {static_cast<transport::network::Library*>(&library), nullptr};
}
