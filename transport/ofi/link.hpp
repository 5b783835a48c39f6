#pragma once

#include <rdma/fi_atomic.h>

#include "transport/ofi/station.hpp"

namespace skua::transport::ofi {

// An entry in a Station's address vector. The provider connects on first use.
//
// If two of its TCP endpoints call each other at once, it may take the second call for that of a new process,
// and close the connection with messages in it. So of two Stations only one calls from its main endpoint. The
// other calls from its side endpoint, until a frame shows that the main ones are connected. Then it moves
// over, because TCP is faster when acknowledgements ride on answers.
class OfiLink final : public Link {
 public:
  OfiLink(Station& station, fi_addr_t address, bool may_call)
      : station_(station),
        address_(address),
        endpoint_(may_call ? station.endpoint() : station.side_endpoint()) {}
  ~OfiLink() override { fi_av_remove(station_.addresses(), &address_, 1, 0); }

  static constexpr std::size_t longest_injection = 4 * KiB + Worker::head_bytes;

  // Whether the provider has all that update() needs.
  static bool has_atomics(const Station& station);

  Outcome send(const Frame& frame, Operation& operation) noexcept override;
  bool try_send(std::span<const std::byte> head, std::span<const std::byte> body) noexcept override;
  Outcome send_tail(std::uint64_t tag, const Memory& from, Operation& operation) noexcept override;
  void note_contact() noexcept override { endpoint_ = station_.endpoint(); }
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

  Station& station_;
  fi_addr_t address_;
  fid_ep* endpoint_;
};

}  // namespace skua::transport::ofi
