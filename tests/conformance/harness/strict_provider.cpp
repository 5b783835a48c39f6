// Preloaded, this makes libfabric's provider as demanding as any for hardware: it asks for every mode and
// kind of registration that the component accepts, and aborts when one is not honoured. It also takes the
// test accelerator's memory for CUDA's, limits sizes, and reports completions out of order.

#include <dlfcn.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "tests/accelerator/test_device.hpp"

namespace {

constexpr std::uint64_t modes = FI_CONTEXT2 | FI_ASYNC_IOV;
constexpr int registration_modes = FI_MR_LOCAL | FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
                                   FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_HMEM;
constexpr std::size_t largest_transfer = 2 << 20;

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "strict provider: %s\n", rule);
  std::abort();
}

// Replaces a table of operations with a copy to change, and keeps the real one.
template <class Table>
Table real;
template <class Table>
Table& patch(Table*& table) {
  static Table patched;
  patched = real<Table> = *table;
  table = &patched;
  return patched;
}

struct RawKey {
  std::uint64_t key;
  std::uint64_t start;
};

struct Region {
  fid_mr face;
  fid_mr* inner;
  char* start;
  char* backing;
  std::size_t bytes;
  std::uint64_t access;
  bool is_bound = false;
  bool is_enabled = false;
};

std::uint64_t latest_key = 0;
std::map<std::uint64_t, RawKey>& mapped_keys = *new std::map<std::uint64_t, RawKey>;

// Where local memory really is.
void* local(const void* address, std::size_t bytes, void* descriptor, std::uint64_t access) {
  require(descriptor != nullptr, "local memory must be registered");
  const auto& region = *static_cast<Region*>(descriptor);
  const std::size_t offset = static_cast<const char*>(address) - region.start;
  require(region.is_enabled, "a region must be enabled");
  require(offset <= region.bytes && bytes <= region.bytes - offset, "a buffer must lie in its region");
  require((region.access & access) == access, "a region must allow the access");
  require(bytes <= largest_transfer, "a transfer must be within max_msg_size");
  return region.backing + offset;
}

void translate(std::uint64_t& address, std::uint64_t& key) {
  require(mapped_keys.contains(key), "a raw key must be mapped");
  address -= mapped_keys[key].start;
  key = mapped_keys[key].key;
}

// The provider owns a context until its operation is over.
void* use(void* context) {
  require(context != nullptr, "an operation needs a context");
  return std::memset(context, 0xdb, sizeof(fi_context2));
}

int control_region(fid* handle, int command, void* argument) {
  auto& region = *reinterpret_cast<Region*>(handle);
  require(region.is_bound, "a region must be bound to the endpoint");
  if (command == FI_ENABLE) region.is_enabled = true;
  if (command != FI_GET_RAW_MR) return 0;
  const auto& asked = *static_cast<struct fi_mr_raw_attr*>(argument);
  require(region.is_enabled && *asked.key_size >= sizeof(RawKey), "a raw key needs mr_key_size bytes");
  const RawKey raw{fi_mr_key(region.inner), reinterpret_cast<std::uintptr_t>(region.start)};
  std::memcpy(asked.raw_key, &raw, *asked.key_size = sizeof raw);
  return 0;
}

fi_ops region_operations{
    .size = sizeof(fi_ops),
    .close =
        [](fid* handle) {
          const std::unique_ptr<Region> region(reinterpret_cast<Region*>(handle));
          return fi_close(&region->inner->fid);
        },
    .bind = [](fid* handle, fid*,
               std::uint64_t) { return reinterpret_cast<Region*>(handle)->is_bound = true, 0; },
    .control = control_region};

int register_region(fid* domain, const fi_mr_attr* asked, std::uint64_t flags, fid_mr** made) {
  const auto [start, bytes] = *asked->mr_iov;
  const iovec backing{skua::test_device::controls().resolve(start, bytes), bytes};
  require((backing.iov_base != start) == (asked->iface == FI_HMEM_CUDA), "iface must say whose memory it is");
  const fi_mr_attr inner{
      .mr_iov = &backing, .iov_count = 1, .access = asked->access, .requested_key = ++latest_key};
  auto* region = new Region{.start = static_cast<char*>(start),
                            .backing = static_cast<char*>(backing.iov_base),
                            .bytes = bytes,
                            .access = asked->access};
  region->face = {
      .fid = {.fclass = FI_CLASS_MR, .ops = &region_operations}, .mem_desc = region, .key = FI_KEY_NOTAVAIL};
  *made = &region->face;
  return real<fi_ops_mr>.regattr(domain, &inner, flags, &region->inner);
}

int control_domain(fid* domain, int command, void* argument) {
  if (command == FI_UNMAP_KEY)
    return mapped_keys.erase(*static_cast<std::uint64_t*>(argument)) == 1 ? 0 : -FI_ENOKEY;
  if (command != FI_MAP_RAW_MR) return real<fi_ops>.control(domain, command, argument);
  const auto& asked = *static_cast<struct fi_mr_map_raw*>(argument);
  std::memcpy(&mapped_keys[*asked.key = ++latest_key], asked.raw_key, sizeof(RawKey));
  return 0;
}

template <auto call, std::uint64_t access>
ssize_t transfer(fid_ep* endpoint, const fi_msg_rma* asked, std::uint64_t flags) {
  const std::size_t bytes = asked->msg_iov->iov_len;
  const iovec piece{local(asked->msg_iov->iov_base, bytes, *asked->desc, access), bytes};
  fi_rma_iov remote = *asked->rma_iov;
  translate(remote.addr, remote.key);
  const fi_msg_rma message{&piece, nullptr, 1, asked->addr, &remote, 1, use(asked->context)};
  return (real<fi_ops_rma>.*call)(endpoint, &message, flags);
}

void patch_endpoint(fid_ep& endpoint) {
  fi_ops_msg& messages = patch(endpoint.msg);
  messages.recv = [](fid_ep* to, void* data, std::size_t bytes, void* descriptor, fi_addr_t from,
                     void* context) {
    return real<fi_ops_msg>.recv(to, local(data, bytes, descriptor, FI_RECV), bytes, nullptr, from,
                                 use(context));
  };
  messages.sendv = [](fid_ep* from, const iovec* pieces, void** descriptors, std::size_t count, fi_addr_t to,
                      void* context) {
    for (std::size_t index = 0; index < count; ++index)
      local(pieces[index].iov_base, pieces[index].iov_len, descriptors[index], FI_SEND);
    return real<fi_ops_msg>.sendv(from, pieces, nullptr, count, to, use(context));
  };
  fi_ops_rma& transfers = patch(endpoint.rma);
  transfers.readmsg = transfer<&fi_ops_rma::readmsg, FI_READ>;
  transfers.writemsg = transfer<&fi_ops_rma::writemsg, FI_WRITE>;
  fi_ops_atomic& atomics = patch(endpoint.atomic);
  atomics.readwrite = [](fid_ep* from, const void* operand, std::size_t count, void* descriptor, void* result,
                         void* result_descriptor, fi_addr_t to, std::uint64_t address, std::uint64_t key,
                         fi_datatype type, fi_op op, void* context) {
    translate(address, key);
    return real<fi_ops_atomic>.readwrite(from, local(operand, 8, descriptor, FI_WRITE), count, nullptr,
                                         local(result, 8, result_descriptor, FI_READ), nullptr, to, address,
                                         key, type, op, use(context));
  };
  atomics.compwrite = [](fid_ep* from, const void* operand, std::size_t count, void* descriptor,
                         const void* compare, void* compare_descriptor, void* result, void* result_descriptor,
                         fi_addr_t to, std::uint64_t address, std::uint64_t key, fi_datatype type, fi_op op,
                         void* context) {
    translate(address, key);
    return real<fi_ops_atomic>.compwrite(from, local(operand, 8, descriptor, FI_WRITE), count, nullptr,
                                         local(compare, 8, compare_descriptor, FI_WRITE), nullptr,
                                         local(result, 8, result_descriptor, FI_READ), nullptr, to, address,
                                         key, type, op, use(context));
  };
}

fi_info without_demands(const fi_info& info, fi_domain_attr& domain) {
  domain = *info.domain_attr;
  domain.mr_mode = 0;
  domain.mr_key_size = sizeof(std::uint64_t);
  fi_info relaxed = info;
  relaxed.domain_attr = &domain;
  relaxed.caps &= ~FI_HMEM;
  relaxed.mode = 0;
  return relaxed;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
  fi_domain_attr attributes{};
  fi_info relaxed = without_demands(*info, attributes);
  if (const int status = real<fi_ops_fabric>.domain(fabric, &relaxed, made, context)) return status;
  patch((*made)->mr).regattr = register_region;
  patch((*made)->fid.ops).control = control_domain;
  fi_ops_domain& operations = patch((*made)->ops);
  operations.endpoint = [](fid_domain* domain, fi_info* asked, fid_ep** endpoint, void* owner) {
    fi_domain_attr copy{};
    fi_info plain = without_demands(*asked, copy);
    const int status = real<fi_ops_domain>.endpoint(domain, &plain, endpoint, owner);
    if (status == 0) patch_endpoint(**endpoint);
    return status;
  };
  operations.cq_open = [](fid_domain* domain, fi_cq_attr* asked, fid_cq** queue, void* owner) {
    if (const int status = real<fi_ops_domain>.cq_open(domain, asked, queue, owner)) return status;
    patch((*queue)->ops).read = [](fid_cq* from, void* entries, std::size_t most) {
      const ssize_t count = real<fi_ops_cq>.read(from, entries, most);
      auto* first = static_cast<fi_cq_msg_entry*>(entries);
      std::reverse(first, first + std::max<ssize_t>(count, 0));
      return count;
    };
    return 0;
  };
  return 0;
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libfabric.so.1", RTLD_NOW), name));
}

// A layered provider opens the fabric below it.
int depth = 0;

}  // namespace

[[gnu::visibility("default")]] int fi_getinfo(std::uint32_t version, const char* node, const char* service,
                                              std::uint64_t flags, const fi_info* hints, fi_info** info) {
  const auto get = next<decltype(fi_getinfo)>("fi_getinfo");
  if (hints == nullptr || hints->ep_attr == nullptr || hints->ep_attr->type != FI_EP_RDM)
    return get(version, node, service, flags, hints, info);
  if ((hints->mode & modes) != modes ||
      (hints->domain_attr->mr_mode & registration_modes) != registration_modes)
    return -FI_ENODATA;
  fi_domain_attr attributes{};
  const fi_info relaxed = without_demands(*hints, attributes);
  const int status = get(version, node, service, flags, &relaxed, info);
  for (fi_info* offer = status == 0 ? *info : nullptr; offer != nullptr; offer = offer->next) {
    offer->caps |= hints->caps & FI_HMEM;
    offer->mode |= modes;
    offer->domain_attr->mr_mode = registration_modes;
    offer->domain_attr->mr_key_size = sizeof(RawKey);
    offer->ep_attr->max_msg_size = largest_transfer;
  }
  skua::test_device::controls().settings.poses_as_cuda = true;
  return status;
}

[[gnu::visibility("default")]] int fi_fabric(fi_fabric_attr* attr, fid_fabric** fabric, void* context) {
  ++depth;
  const int status = next<decltype(fi_fabric)>("fi_fabric")(attr, fabric, context);
  if (--depth == 0 && status == 0) patch((*fabric)->ops).domain = open_domain;
  return status;
}
