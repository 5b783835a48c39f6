#include "transport/ofi/station.hpp"

#include <rdma/fi_errno.h>
#include <unistd.h>

#include <cstring>

namespace skua::transport::ofi {
namespace {

// Lets a libfabric call make what an Owned will hold.
template <class Object>
class Receiving {
 public:
  explicit Receiving(Owned<Object>& owner) : owner_(owner) {}
  ~Receiving() { owner_.reset(made_); }
  operator Object**() { return &made_; }

 private:
  Owned<Object>& owner_;
  Object* made_ = nullptr;
};

}  // namespace

bool Station::succeeds(long status, const char* call) {
  if (status < 0) failure = std::string(call) + ": " + fi_strerror(static_cast<int>(-status));
  return status >= 0;
}

bool Station::open(Info info) {
  info_ = std::move(info);
  // Keys that this side chooses should not be easy to guess.
  if (getentropy(&latest_key_, sizeof latest_key_) != 0) return succeeds(-errno, "getentropy");
  fi_av_attr table{.type = info_->domain_attr->av_type};
  fi_cq_attr queue{.size = info_->tx_attr->size + info_->rx_attr->size, .format = FI_CQ_FORMAT_MSG};
  // Each is a statement of its own, at whose end the object has its owner.
  if (!succeeds(fi_fabric(info_->fabric_attr, Receiving(fabric_), nullptr), "fi_fabric")) return false;
  if (!succeeds(fi_domain(fabric_.get(), info_.get(), Receiving(domain_), nullptr), "fi_domain"))
    return false;
  if (!succeeds(fi_av_open(domain(), &table, Receiving(addresses_), nullptr), "fi_av_open")) return false;
  if (!succeeds(fi_cq_open(domain(), &queue, Receiving(completions_), nullptr), "fi_cq_open")) return false;
  return open_endpoint(endpoint_) && (!uses_plain_sockets(*info_) || open_endpoint(side_endpoint_));
}

bool Station::open_endpoint(Owned<fid_ep>& endpoint) {
  if (!succeeds(fi_endpoint(domain(), info_.get(), Receiving(endpoint), nullptr), "fi_endpoint"))
    return false;
  return succeeds(fi_ep_bind(endpoint.get(), &addresses_->fid, 0), "fi_ep_bind") &&
         succeeds(fi_ep_bind(endpoint.get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind") &&
         succeeds(fi_enable(endpoint.get()), "fi_enable");
}

std::unique_ptr<Region> Station::register_memory(const Memory& memory, bool for_others) {
  auto region = std::make_unique<Region>();
  if (!for_others && !needs_registration(memory)) return region;

  const std::size_t key_bytes = info_->domain_attr->mr_key_size;
  const std::uint64_t key_mask =
      key_bytes == 0 || key_bytes >= 8 ? INT64_MAX : (std::uint64_t{1} << 8 * key_bytes) - 1;
  const iovec range{memory.address, memory.bytes};
  fi_mr_attr request{
      .mr_iov = &range,
      .iov_count = 1,
      .access = FI_SEND | FI_RECV | FI_READ | FI_WRITE | (for_others ? FI_REMOTE_READ | FI_REMOTE_WRITE : 0)};
  if (!memory.is_on_host()) {
    request.iface = memory.gpu.kind == MemoryKind::cuda ? FI_HMEM_CUDA : FI_HMEM_ROCR;
    request.device.cuda = memory.gpu.ordinal;
  }
  // A short key comes round again, and may then still be in use.
  int status = -FI_ENOKEY;
  for (std::uint64_t tries = 0; status == -FI_ENOKEY && tries <= std::min<std::uint64_t>(key_mask, 1 << 16);
       ++tries) {
    request.requested_key = demands(FI_MR_PROV_KEY) ? 0 : ++latest_key_ & key_mask;
    status = fi_mr_regattr(domain(), &request, 0, Receiving(region->handle));
  }
  if (!succeeds(status, "fi_mr_regattr")) return nullptr;
  fid_mr* handle = region->handle.get();
  if (demands(FI_MR_ENDPOINT) && !succeeds(fi_mr_bind(handle, &endpoint_->fid, 0), "fi_mr_bind"))
    return nullptr;
  if (demands(FI_MR_ENDPOINT) && !succeeds(fi_mr_enable(handle), "fi_mr_enable")) return nullptr;
  return !for_others || pack_key(*region, memory) ? std::move(region) : nullptr;
}

bool Station::pack_key(Region& region, const Memory& memory) {
  KeyHead head{.origin = demands(FI_MR_VIRT_ADDR) ? 0 : reinterpret_cast<std::uintptr_t>(memory.address)};
  std::size_t raw_bytes = demands(FI_MR_RAW) ? info_->domain_attr->mr_key_size : 0;
  region.packed_key.resize(sizeof head + raw_bytes);
  if (demands(FI_MR_RAW)) {
    auto* raw = reinterpret_cast<std::uint8_t*>(region.packed_key.data() + sizeof head);
    if (!succeeds(fi_mr_raw_attr(region.handle.get(), &head.raw_base, raw, &raw_bytes, 0), "fi_mr_raw_attr"))
      return false;
  } else {
    head.key = fi_mr_key(region.handle.get());
  }
  std::memcpy(region.packed_key.data(), &head, sizeof head);
  return true;
}

}  // namespace skua::transport::ofi
