#include "transport/ucx/link.hpp"

#include <array>
#include <cstring>

#include "transport/ucx/short_frames.hpp"

namespace skua::transport::ucx {
namespace {

// The part of an Operation that is ours.
struct Posted {
  Station* station;

  static Posted& of(Operation& operation) { return *reinterpret_cast<Posted*>(operation.scratch); }
};

void on_finished(void* request, ucs_status_t status, void* argument) {
  auto& operation = *static_cast<Operation*>(argument);
  ucp_request_free(request);
  Posted::of(operation).station->listener->on_finished(
      operation, status == UCS_OK ? nullptr : ucs_status_string(status));
}

struct UcxKey final : RemoteKey {
  explicit UcxKey(ucp_rkey_h handle) : handle(handle) {}
  ~UcxKey() override { ucp_rkey_destroy(handle); }

  static ucp_rkey_h of(RemoteAddress at) { return static_cast<const UcxKey*>(at.key)->handle; }

  ucp_rkey_h handle;
};

}  // namespace

// Only a link that has broken is destroyed.
UcxLink::~UcxLink() {
  if (endpoint_ == nullptr) return;
  const ucp_request_param_t force{.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};
  void* request = ucp_ep_close_nbx(endpoint_, &force);
  if (UCS_PTR_IS_PTR(request)) ucp_request_free(request);
}

// Asking to hear of failures rules out UCX's shared memory, which would also pass for a network between
// containers of one machine.
bool UcxLink::connect(std::string_view address, bool is_on_this_node) {
  ucp_ep_params_t settings{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                           .address = reinterpret_cast<const ucp_address_t*>(address.data())};
  if (!is_on_this_node) {
    settings.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    settings.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    settings.err_handler = {on_broken, this};
  }
  return station_.succeeds(ucp_ep_create(station_.worker, &settings, &endpoint_));
}

Outcome UcxLink::send(const Frame& frame, Operation& operation) noexcept {
  ucp_request_param_t request = request_for(operation);
  request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  request.flags = UCP_AM_SEND_FLAG_EAGER;
  return outcome(ucp_am_send_nbx(endpoint_, frame_id, frame.head.data(), frame.head.size(), frame.body.data(),
                                 frame.body.size(), &request));
}

bool UcxLink::try_send(std::span<const std::byte> head, std::span<const std::byte> body) noexcept {
  if (station_.has_only_sockets && head.size() + body.size() <= ShortFrames::capacity)
    return ShortFrames::try_send(endpoint_, head, body);
  return ucp_am_send_nbx(endpoint_, frame_id, head.data(), head.size(), body.data(), body.size(), &at_once) ==
         nullptr;
}

// The whole frame is the message's header.
Outcome UcxLink::lend(const Frame& frame, const Memory& data, Operation& operation) noexcept {
  ucp_request_param_t request = request_for(operation, data);
  request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
  request.flags = UCP_AM_SEND_FLAG_RNDV;
  return outcome(ucp_am_send_nbx(endpoint_, frame_id, frame.head.data(),
                                 frame.head.size() + frame.body.size(), data.address, data.bytes, &request));
}

Outcome UcxLink::fetch(Loan loan, const Memory& into, Operation& operation) noexcept {
  ucp_request_param_t request = request_for(operation, into);
  request.cb.recv_am = [](void* handle, ucs_status_t status, std::size_t, void* argument) {
    on_finished(handle, status, argument);
  };
  return outcome(ucp_am_recv_data_nbx(station_.worker, reinterpret_cast<void*>(loan), into.address,
                                      into.bytes, &request));
}

void UcxLink::decline(Loan loan) noexcept {
  ucp_am_data_release(station_.worker, reinterpret_cast<void*>(loan));
}

std::unique_ptr<RemoteKey> UcxLink::import_key(std::string_view key) noexcept {
  ucp_rkey_h handle = nullptr;
  if (!station_.succeeds(ucp_ep_rkey_unpack(endpoint_, key.data(), &handle))) return nullptr;
  return std::make_unique<UcxKey>(handle);
}

Outcome UcxLink::read(const Memory& into, const Registration*, RemoteAddress from,
                      Operation& operation) noexcept {
  const ucp_request_param_t request = request_for(operation, into);
  return outcome(ucp_get_nbx(endpoint_, into.address, into.bytes, from.address, UcxKey::of(from), &request));
}

Outcome UcxLink::write(const Memory& from, const Registration*, RemoteAddress to,
                       Operation& operation) noexcept {
  const ucp_request_param_t request = request_for(operation, from);
  return outcome(ucp_put_nbx(endpoint_, from.address, from.bytes, to.address, UcxKey::of(to), &request));
}

Outcome UcxLink::update(Atomic& atomic, const Registration&, RemoteAddress at,
                        Operation& operation) noexcept {
  constexpr std::array operators{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP};
  // A comparison takes its new value from where the old one will go.
  const bool compares = atomic.op == AtomicOperator::compare_and_swap;
  if (compares) std::memcpy(atomic.result, atomic.operand, atomic.bytes);
  ucp_request_param_t request = request_for(operation);
  request.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
  request.datatype = ucp_dt_make_contig(atomic.bytes);
  request.reply_buffer = atomic.result;
  return outcome(ucp_atomic_op_nbx(endpoint_, operators[static_cast<std::size_t>(atomic.op)],
                                   compares ? atomic.compare : atomic.operand, 1, at.address, UcxKey::of(at),
                                   &request));
}

Outcome UcxLink::flush(Operation& operation) noexcept {
  const ucp_request_param_t request = request_for(operation);
  return outcome(ucp_ep_flush_nbx(endpoint_, &request));
}

void UcxLink::on_broken(void* argument, ucp_ep_h, ucs_status_t status) {
  const auto& link = *static_cast<UcxLink*>(argument);
  link.station_.listener->on_broken(link.owner_, ucs_status_string(status));
}

ucp_request_param_t UcxLink::request_for(Operation& operation, const Memory& memory) {
  Posted::of(operation).station = &station_;
  return {.op_attr_mask =
              UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
          .cb = {.send = on_finished},
          .user_data = &operation,
          .memory_type = type_of(memory)};
}

Outcome UcxLink::outcome(ucs_status_ptr_t request) {
  if (UCS_PTR_IS_PTR(request)) return Outcome::posted;
  return station_.succeeds(UCS_PTR_RAW_STATUS(request)) ? Outcome::done : Outcome::failed;
}

}  // namespace skua::transport::ucx
