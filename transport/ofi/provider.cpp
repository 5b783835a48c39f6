#include "transport/ofi/provider.hpp"

#include <rdma/fi_errno.h>

#include <cstdlib>
#include <cstring>

namespace skua::transport::ofi {
namespace {

constexpr std::uint32_t api_version = FI_VERSION(1, 11);

// Frames are numbered by the library, so no order is asked for.
Info hints_for(std::uint64_t extra_capabilities) {
  Info hints(fi_allocinfo());
  hints->caps = FI_MSG | FI_RMA | extra_capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                FI_MR_RMA_EVENT | FI_MR_ENDPOINT | FI_MR_HMEM;
  return hints;
}

Info find(const fi_info& hints, int& status) {
  fi_info* found = nullptr;
  status = fi_getinfo(api_version, nullptr, nullptr, 0, &hints, &found);
  return Info(status == 0 ? found : nullptr);
}

// The name without that of a layer on top.
std::string_view core_of(const fi_info& info) {
  const std::string_view name = info.fabric_attr->prov_name;
  return name.substr(0, name.find(';'));
}

const char* asked_for() { return std::getenv("FI_PROVIDER"); }

// Any hardware comes first, then TCP. The rest are slow, or do not leave the node. libfabric offers TCP's own
// endpoints even to one who names ofi_rxm.
int merit(const fi_info& info) {
  if (uses_plain_sockets(info)) return 2;
  if (uses_sockets(info))
    return asked_for() != nullptr && std::strcmp(asked_for(), info.fabric_attr->prov_name) == 0 ? 3 : 1;
  const std::string_view core = core_of(info);
  return core == "udp" || core == "sockets" || core == "shm" || core == "sm2" || core == "lnx" ? 0 : 4;
}

bool is_same_device(const fi_info& one, const fi_info& other) {
  return std::strcmp(one.fabric_attr->prov_name, other.fabric_attr->prov_name) == 0 &&
         std::strcmp(one.domain_attr->name, other.domain_attr->name) == 0 &&
         one.addr_format == other.addr_format;
}

Info with_capabilities(const fi_info& chosen, std::uint64_t capabilities) {
  int status = 0;
  const Info hints = hints_for(capabilities);
  hints->fabric_attr->prov_name = strdup(chosen.fabric_attr->prov_name);
  const Info offers = find(*hints, status);
  for (const fi_info* offer = offers.get(); offer != nullptr; offer = offer->next) {
    if (is_same_device(*offer, chosen)) return Info(fi_dupinfo(offer));
  }
  return nullptr;
}

}  // namespace

bool uses_sockets(const fi_info& info) { return core_of(info) == "tcp" || core_of(info) == "net"; }

bool uses_rxm(const fi_info& info) {
  return std::string_view(info.fabric_attr->prov_name).ends_with(";ofi_rxm");
}

Info choose_provider(bool wants_device_memory, std::string& reason) {
  int status = 0;
  const Info offers = find(*hints_for(0), status);
  if (!offers) {
    reason = std::string("libfabric has no provider of reliable messages and RMA") +
             (asked_for() != nullptr ? std::string(" among FI_PROVIDER=") + asked_for() : "") + ": " +
             fi_strerror(-status);
    return nullptr;
  }
  const fi_info* best = offers.get();
  for (const fi_info* offer = best; offer != nullptr; offer = offer->next) {
    if (merit(*offer) > merit(*best)) best = offer;
  }
  // The extras are taken if the best provider has them, but are no reason to change to another.
  Info chosen(fi_dupinfo(best));
  std::uint64_t taken = 0;
  const auto ask_for = [&](std::uint64_t extra) {
    Info richer = with_capabilities(*best, taken | extra);
    if (!richer) return;
    chosen = std::move(richer);
    taken |= extra;
  };
  if (wants_device_memory) ask_for(FI_HMEM);
  ask_for(FI_ATOMIC);
  // Tags are for tails, which only a socket gains from.
  if (uses_plain_sockets(*best)) ask_for(FI_TAGGED);
  return chosen;
}

}  // namespace skua::transport::ofi
