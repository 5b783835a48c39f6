#pragma once

#include <rdma/fi_atomic.h>

#include "transport/ofi/station.hpp"

namespace skua::transport::ofi {

// An entry in a Station's address vector. The provider connects on first use.
class OfiLink final : public Link {
 public:
  OfiLink(Station& station, fi_addr_t address) : station_(station), address_(address) {}
  ~OfiLink() override { fi_av_remove(station_.addresses(), &address_, 1, 0); }

  // Whether the provider has all that update() needs.
  static bool has_atomics(const Station& station);

  Outcome send(const Frame& frame, Operation& operation) noexcept override;
  std::unique_ptr<RemoteKey> import_key(std::string_view key) noexcept override;
  Outcome read(const Memory& into, const Registration* registration, RemoteAddress from,
               Operation& operation) noexcept override;
  Outcome write(const Memory& from, const Registration* registration, RemoteAddress to,
                Operation& operation) noexcept override;
  Outcome update(Atomic& atomic, const Registration& registration, RemoteAddress at,
                 Operation& operation) noexcept override;
  // A write is over only when it has been delivered.
  Outcome flush(Operation&) noexcept override { return Outcome::done; }

 private:
  using Transfer = ssize_t (*)(fid_ep*, const fi_msg_rma*, std::uint64_t);

  Outcome transfer(Transfer call, std::uint64_t flags, const Memory& local, const Registration* registration,
                   RemoteAddress remote, Operation& operation);
  Outcome outcome(ssize_t status, const char* call);

  Station& station_;
  fi_addr_t address_;
};

}  // namespace skua::transport::ofi
