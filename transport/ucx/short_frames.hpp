#pragma once

#include <algorithm>
#include <array>

#include "transport/ucx/station.hpp"

namespace skua::transport::ucx {

// Short frames as tagged messages. UCX's TCP hands one of those to the kernel in one piece, and an active
// message in four, which takes longer.
class ShortFrames {
 public:
  static constexpr std::size_t capacity = 2 * KiB;

  explicit ShortFrames(Station& station) : station_(station) {}

  static bool try_send(ucp_ep_h endpoint, std::span<const std::byte> head, std::span<const std::byte> body) {
    std::array<std::byte, capacity> frame;
    std::ranges::copy(body, std::ranges::copy(head, frame.data()).out);
    return ucp_tag_send_nbx(endpoint, frame.data(), head.size() + body.size(), 0, &at_once) == nullptr;
  }

  // From here until close(), a receive is posted whenever UCX looks for one.
  bool open() {
    const ucp_request_param_t request{.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                      UCP_OP_ATTR_FIELD_USER_DATA |
                                                      UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                      .cb = {.recv = on_received},
                                      .user_data = this,
                                      .memory_type = UCS_MEMORY_TYPE_HOST};
    receive_ = ucp_tag_recv_nbx(station_.worker, inbox_.data(), inbox_.size(), 0, 0, &request);
    return UCS_PTR_IS_PTR(receive_) || station_.succeeds(UCS_PTR_RAW_STATUS(receive_));
  }
  void close() {
    if (UCS_PTR_IS_PTR(receive_)) ucp_request_cancel(station_.worker, receive_);
  }

 private:
  static void on_received(void* receive, ucs_status_t status, const ucp_tag_recv_info_t* facts,
                          void* argument) {
    auto& self = *static_cast<ShortFrames*>(argument);
    if (status == UCS_OK) self.station_.report_joined({self.inbox_.data(), facts->length}, Loan::none);
    if (status != UCS_ERR_CANCELED) self.open();
    ucp_request_free(receive);
  }

  Station& station_;
  ucs_status_ptr_t receive_ = nullptr;
  std::array<std::byte, capacity> inbox_;
};

}  // namespace skua::transport::ucx
