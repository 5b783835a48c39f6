#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sys/uio.h>

#include "transport/network/interface.hpp"
#include "transport/ofi/provider.hpp"

namespace skua::transport::ofi {

using namespace network;

struct Close {
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Close>;

// What a Registration's key starts with. A raw key follows it, if the provider has those.
struct KeyHead {
  std::uint64_t key;
  // What to take from an address to get the provider's.
  std::uint64_t origin;
  std::uint64_t raw_base;
};

struct Region final : Registration {
  std::string key() const noexcept override { return packed_key; }

  static void* descriptor_of(const Registration* registration) {
    const auto* region = static_cast<const Region*>(registration);
    return region != nullptr && region->handle ? fi_mr_desc(region->handle.get()) : nullptr;
  }

  // Null if the provider needs no registration of this memory.
  Owned<fid_mr> handle;
  std::string packed_key;
};

// The part of an Operation that is ours. The provider may keep pointers to all of it.
struct Posted {
  fi_context2 context;
  iovec pieces[2];
  void* descriptors[2];
  fi_rma_iov remote;
  // Of the program's memory, for the length of the operation.
  Registration* temporary;

  static Posted& of(Operation& operation) { return *reinterpret_cast<Posted*>(operation.scratch); }
  static Posted& begin(Operation& operation) {
    of(operation).temporary = nullptr;
    return of(operation);
  }
};
static_assert(sizeof(Posted) <= sizeof(Operation::scratch));

// An endpoint in a domain of its own, so that lanes share no lock.
class Station {
 public:
  bool open(Info info);
  void close_endpoint() { endpoint_.reset(); }

  const fi_info& info() const { return *info_; }
  bool demands(int registration_mode) const { return (info_->domain_attr->mr_mode & registration_mode) != 0; }
  fid_domain* domain() const { return domain_.get(); }
  fid_av* addresses() const { return addresses_.get(); }
  fid_cq* completions() const { return completions_.get(); }
  fid_ep* endpoint() const { return endpoint_.get(); }
  // One that no other process knows of or sends to, if the provider needs that. See OfiLink.
  fid_ep* side_endpoint() const { return side_endpoint_ ? side_endpoint_.get() : endpoint(); }

  // Whether the provider must be told of memory that only this process names.
  bool needs_registration(const Memory& memory) const {
    return demands(FI_MR_LOCAL) || (!memory.is_on_host() && demands(FI_MR_HMEM));
  }
  std::unique_ptr<Region> register_memory(const Memory& memory, bool for_others);

  // Notes why, if `status` is an error.
  bool succeeds(long status, const char* call);
  Outcome outcome(long status, const char* call) {
    if (status == 0) return Outcome::posted;
    return status == -FI_EAGAIN || succeeds(status, call) ? Outcome::retry : Outcome::failed;
  }
  std::string failure;

 private:
  bool open_endpoint(Owned<fid_ep>& endpoint);
  bool pack_key(Region& region, const Memory& memory);

  Info info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
  Owned<fid_ep> side_endpoint_;
  std::uint64_t latest_key_ = 0;
};

}  // namespace skua::transport::ofi
