#pragma once

#include "transport/ucx/station.hpp"

namespace skua::transport::ucx {

// A UCP endpoint.
class UcxLink final : public Link {
 public:
  UcxLink(Station& station, void* owner) : station_(station), owner_(owner) {}
  ~UcxLink() override;

  bool connect(std::string_view address, bool is_on_this_node);

  Outcome send(const Frame& frame, Operation& operation) noexcept override;
  bool try_send(std::span<const std::byte> head, std::span<const std::byte> body) noexcept override;
  Outcome lend(const Frame& frame, const Memory& data, Operation& operation) noexcept override;
  Outcome fetch(Loan loan, const Memory& into, Operation& operation) noexcept override;
  void decline(Loan loan) noexcept override;
  std::unique_ptr<RemoteKey> import_key(std::string_view key) noexcept override;
  Outcome read(const Memory& into, const Registration* registration, RemoteAddress from,
               Operation& operation) noexcept override;
  Outcome write(const Memory& from, const Registration* registration, RemoteAddress to,
                Operation& operation) noexcept override;
  Outcome update(Atomic& atomic, const Registration& registration, RemoteAddress at,
                 Operation& operation) noexcept override;
  Outcome flush(Operation& operation) noexcept override;

 private:
  static void on_broken(void* argument, ucp_ep_h endpoint, ucs_status_t status);

  ucp_request_param_t request_for(Operation& operation, const Memory& memory = {});
  Outcome outcome(ucs_status_ptr_t request);

  Station& station_;
  void* owner_;
  ucp_ep_h endpoint_ = nullptr;
};

}  // namespace skua::transport::ucx
