#include "transport/ofi/inboxes.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>

namespace skua::transport::ofi {
namespace {

constexpr std::size_t fewest_posted = 2;

// ofi_rxm moves a message that is larger than its buffers in several steps. If the sender dies between them,
// it may never give the inbox back, and the survivors hang.
std::size_t largest_safe_message(const fi_info& info) {
  if (!uses_rxm(info)) return info.ep_attr->max_msg_size;
  const char* setting = std::getenv("FI_OFI_RXM_BUFFER_SIZE");
  return setting != nullptr ? std::strtoull(setting, nullptr, 0) : 16 * KiB;
}

}  // namespace

bool Inboxes::open() {
  const std::size_t largest = largest_safe_message(station_.info());
  if (largest < 4 * KiB) {
    station_.failure = "its buffers hold " + std::to_string(largest) + " bytes, and must hold at least 4096";
    return false;
  }
  // Each frame on a socket takes a system call, so those are large. A card needs many, to ride out a burst.
  const bool is_socket = uses_sockets(station_.info());
  capacity_ = std::min(is_socket ? socket_frame_limit : 32 * KiB, largest - Worker::head_bytes);
  const std::size_t stride = sizeof(Inbox) + round_up(capacity_, cache_line);
  bytes_ = (is_socket ? 16 : 64) * stride;
  memory_.reset(static_cast<std::byte*>(std::aligned_alloc(cache_line, bytes_)));
  if (!memory_) return station_.succeeds(-FI_ENOMEM, "aligned_alloc");
  region_ = station_.register_memory({memory_.get(), bytes_}, false);
  for (std::size_t offset = 0; offset < bytes_; offset += stride)
    idle_.push_back(new (memory_.get() + offset) Inbox);
  most_spared_ = uses_plain_sockets(station_.info()) ? idle_.size() - fewest_posted : 0;
  return region_ && post_idle();
}

// Inboxes fill in the order of their posting, so the fewer there are, the likelier each is in the cache. A
// socket keeps what finds none, but at a cost. So they are spared only while frames come one at a time.
void Inboxes::post() {
  // Frames that have stopped halfway may be holding all that are posted.
  constexpr unsigned longest_lull = 1024;
  const std::size_t taken = idle_.size() - std::min(spared_, idle_.size());
  fruitless_polls_ = taken == 0 ? fruitless_polls_ + 1 : 0;
  if (taken > 1 || fruitless_polls_ > longest_lull) {
    spared_ = 0;
  } else if (taken == 1 && spared_ < most_spared_) {
    ++spared_;
  }
  if (idle_.size() > spared_) post_idle();
}

bool Inboxes::post_idle() {
  for (; idle_.size() > spared_; idle_.pop_back()) {
    Inbox& inbox = *idle_.back();
    const ssize_t status = fi_recv(station_.endpoint(), inbox.head.data(), Worker::head_bytes + capacity_,
                                   Region::descriptor_of(region_.get()), FI_ADDR_UNSPEC, &inbox.context);
    if (status != 0) return status == -FI_EAGAIN || station_.succeeds(status, "fi_recv");
  }
  return true;
}

}  // namespace skua::transport::ofi
