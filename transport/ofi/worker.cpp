// The component transport_ofi: frames are messages on a reliable datagram endpoint of libfabric.

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "mpi/base/component.hpp"
#include "mpi/base/units.hpp"
#include "transport/ofi/link.hpp"

namespace skua::transport::ofi {
namespace {

// A posted receive. The frame's body follows it, aligned.
struct alignas(cache_line) Inbox {
  fi_context2 context;
  std::array<std::byte, cache_line - Worker::head_bytes> gap;
  std::array<std::byte, Worker::head_bytes> head;
};

struct InboxPlan {
  std::size_t count;
  std::size_t body_bytes;

  std::size_t stride() const { return sizeof(Inbox) + round_up(body_bytes, cache_line); }
};

// A round trip on a socket costs as much as copying a few hundred kilobytes, so its inboxes are large. A card
// needs many, to ride out a burst.
InboxPlan plan_inboxes(const fi_info& info) {
  InboxPlan plan = uses_sockets(info) ? InboxPlan{16, 128 * KiB} : InboxPlan{64, 32 * KiB};
  plan.body_bytes = std::min(plan.body_bytes, info.ep_attr->max_msg_size - Worker::head_bytes);
  return plan;
}

class OfiWorker final : public Worker {
 public:
  bool start(Info info) {
    if (!station_.open(std::move(info))) return false;
    std::array<char, 256> name{};
    std::size_t size = name.size();
    if (!station_.succeeds(fi_getname(&station_.endpoint()->fid, name.data(), &size), "fi_getname"))
      return false;
    name_.assign(name.data(), size);

    plan_ = plan_inboxes(station_.info());
    const std::size_t bytes = plan_.count * plan_.stride();
    inbox_memory_.reset(static_cast<std::byte*>(std::aligned_alloc(cache_line, bytes)));
    if (!inbox_memory_) return station_.succeeds(-FI_ENOMEM, "aligned_alloc");
    inbox_region_ = station_.register_memory({inbox_memory_.get(), bytes}, false);
    for (std::size_t offset = 0; offset < bytes; offset += plan_.stride())
      idle_inboxes_.push_back(new (inbox_memory_.get() + offset) Inbox);
    return inbox_region_ && post_inboxes();
  }

  Abilities abilities() const noexcept override {
    const fi_info& info = station_.info();
    const unsigned devices = Abilities::bit(MemoryKind::cuda) | Abilities::bit(MemoryKind::rocm);
    return {.frame_limit = plan_.body_bytes,
            .eager_limit = plan_.body_bytes,
            .transfer_limit = std::min<std::size_t>(info.ep_attr->max_msg_size, 1024 * MiB),
            .sends_bodies_apart = !station_.demands(FI_MR_LOCAL) && info.tx_attr->iov_limit >= 2,
            .has_loans = false,
            .has_atomics = OfiLink::has_atomics(station_),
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
    return std::make_unique<OfiLink>(station_, entry);
  }

  std::unique_ptr<Registration> register_memory(const Memory& memory, bool for_others) noexcept override {
    return station_.register_memory(memory, for_others);
  }

  void report_to(Listener& listener) noexcept override { listener_ = &listener; }

  // Inboxes are posted again only by the next poll, when the program has had its message.
  bool poll() noexcept override {
    if (!idle_inboxes_.empty()) post_inboxes();
    std::array<fi_cq_msg_entry, 16> entries;
    const ssize_t count = fi_cq_read(station_.completions(), entries.data(), entries.size());
    if (count == -FI_EAVAIL) return take_failure();
    for (ssize_t index = 0; index < count; ++index)
      finish(entries[index].op_context, entries[index].len, nullptr);
    return count > 0;
  }

 private:
  const char* provider() const { return station_.info().fabric_attr->prov_name; }
  std::string protocol() const {
    return std::string("the provider ") + provider() + " with address format " +
           std::to_string(station_.info().addr_format);
  }

  bool post_inboxes() {
    for (; !idle_inboxes_.empty(); idle_inboxes_.pop_back()) {
      Inbox& inbox = *idle_inboxes_.back();
      const ssize_t status =
          fi_recv(station_.endpoint(), inbox.head.data(), head_bytes + plan_.body_bytes,
                  Region::descriptor_of(inbox_region_.get()), FI_ADDR_UNSPEC, &inbox.context);
      if (status != 0) return status == -FI_EAGAIN || station_.succeeds(status, "fi_recv");
    }
    return true;
  }

  bool take_failure() {
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(station_.completions(), &entry, 0) != 1) return false;
    // An injected frame has no operation to fail.
    if (entry.op_context != nullptr) finish(entry.op_context, 0, fi_strerror(entry.err));
    return true;
  }

  void finish(void* context, std::size_t bytes, const char* failure) {
    const auto place = static_cast<std::size_t>(static_cast<std::byte*>(context) - inbox_memory_.get());
    if (place < plan_.count * plan_.stride()) {
      auto* inbox = static_cast<Inbox*>(context);
      const std::span frame(inbox->head.data(), bytes);
      if (bytes >= head_bytes)
        listener_->on_frame(frame.first(head_bytes), frame.subspan(head_bytes), Loan::none);
      return idle_inboxes_.push_back(inbox);
    }
    auto& operation = *static_cast<Operation*>(context);
    delete Posted::of(operation).temporary;
    listener_->on_finished(operation, failure);
  }

  // The endpoint must close before the memory of its receives goes.
  std::unique_ptr<std::byte, decltype(&std::free)> inbox_memory_{nullptr, std::free};
  InboxPlan plan_{};
  Station station_;
  std::unique_ptr<Region> inbox_region_;
  std::vector<Inbox*> idle_inboxes_;
  std::string name_;
  Listener* listener_ = nullptr;
};

class OfiLibrary final : public Library {
 public:
  explicit OfiLibrary(Needs needs) : needs_(needs) {}

  std::unique_ptr<Worker> open_worker(std::string& reason) noexcept override {
    Info info = choose_provider(needs_, reason);
    if (!info) return nullptr;
    auto worker = std::make_unique<OfiWorker>();
    if (worker->start(std::move(info))) return worker;
    reason = worker->description() + " does not start: " + worker->failure();
    return nullptr;
  }

 private:
  Needs needs_;
};

}  // namespace
}  // namespace skua::transport::ofi

skua::ComponentOffer skua::skua_component_v1(const ComponentHost* host) noexcept {
  static transport::ofi::OfiLibrary library(
      {host->parameter_number("network_device_direct") != 0, host->parameter_number("fault_tolerance") != 0});
  return {static_cast<transport::network::Library*>(&library), nullptr};
}
