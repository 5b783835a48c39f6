// The component transport_ucx: frames are UCP active messages, and loans their rendezvous.

#include <ucp/api/ucp.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "mpi/base/component.hpp"
#include "mpi/base/units.hpp"
#include "transport/network/interface.hpp"

namespace skua::transport::network {
namespace {

constexpr unsigned frame_id = 0;

ucs_memory_type_t type_of(const Memory& memory) {
  if (memory.gpu.kind == MemoryKind::cuda) return UCS_MEMORY_TYPE_CUDA;
  return memory.gpu.kind == MemoryKind::rocm ? UCS_MEMORY_TYPE_ROCM : UCS_MEMORY_TYPE_HOST;
}

// What a worker shares with its links.
struct Station {
  ucp_worker_h worker = nullptr;
  Listener* listener = nullptr;
  ucs_status_t failure = UCS_OK;

  bool succeeds(ucs_status_t status) {
    if (status != UCS_OK) failure = status;
    return status == UCS_OK;
  }
};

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

// UCX's cache of registrations serves memory that is only used locally.
struct UcxRegistration final : Registration {
  ~UcxRegistration() override {
    if (handle != nullptr) ucp_mem_unmap(context, handle);
  }
  std::string key() const noexcept override { return packed_key; }

  ucp_context_h context = nullptr;
  ucp_mem_h handle = nullptr;
  std::string packed_key;
};

struct UcxKey final : RemoteKey {
  explicit UcxKey(ucp_rkey_h handle) : handle(handle) {}
  ~UcxKey() override { ucp_rkey_destroy(handle); }

  static ucp_rkey_h of(RemoteAddress at) { return static_cast<const UcxKey*>(at.key)->handle; }

  ucp_rkey_h handle;
};

class UcxLink final : public Link {
 public:
  UcxLink(Station& station, void* owner) : station_(station), owner_(owner) {}
  // Only a link that has broken is destroyed.
  ~UcxLink() override {
    if (endpoint_ == nullptr) return;
    const ucp_request_param_t force{.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                    .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void* request = ucp_ep_close_nbx(endpoint_, &force);
    if (UCS_PTR_IS_PTR(request)) ucp_request_free(request);
  }

  // Asking to hear of failures rules out UCX's shared memory, which would also pass for a network between
  // containers of one machine.
  bool connect(std::string_view address, bool is_on_this_node) {
    ucp_ep_params_t settings{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                             .address = reinterpret_cast<const ucp_address_t*>(address.data())};
    if (!is_on_this_node) {
      settings.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
      settings.err_mode = UCP_ERR_HANDLING_MODE_PEER;
      settings.err_handler = {on_broken, this};
    }
    return station_.succeeds(ucp_ep_create(station_.worker, &settings, &endpoint_));
  }

  Outcome send(const Frame& frame, Operation& operation) noexcept override {
    ucp_request_param_t request = request_for(operation);
    request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    request.flags = UCP_AM_SEND_FLAG_EAGER;
    return outcome(ucp_am_send_nbx(endpoint_, frame_id, frame.head.data(), frame.head.size(),
                                   frame.body.data(), frame.body.size(), &request));
  }

  // The whole frame is the message's header.
  Outcome lend(const Frame& frame, const Memory& data, Operation& operation) noexcept override {
    ucp_request_param_t request = request_for(operation, data);
    request.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    request.flags = UCP_AM_SEND_FLAG_RNDV;
    return outcome(ucp_am_send_nbx(endpoint_, frame_id, frame.head.data(),
                                   frame.head.size() + frame.body.size(), data.address, data.bytes,
                                   &request));
  }

  Outcome fetch(Loan loan, const Memory& into, Operation& operation) noexcept override {
    ucp_request_param_t request = request_for(operation, into);
    request.cb.recv_am = [](void* handle, ucs_status_t status, std::size_t, void* argument) {
      on_finished(handle, status, argument);
    };
    return outcome(ucp_am_recv_data_nbx(station_.worker, reinterpret_cast<void*>(loan), into.address,
                                        into.bytes, &request));
  }

  void decline(Loan loan) noexcept override {
    ucp_am_data_release(station_.worker, reinterpret_cast<void*>(loan));
  }

  std::unique_ptr<RemoteKey> import_key(std::string_view key) noexcept override {
    ucp_rkey_h handle = nullptr;
    if (!station_.succeeds(ucp_ep_rkey_unpack(endpoint_, key.data(), &handle))) return nullptr;
    return std::make_unique<UcxKey>(handle);
  }

  Outcome read(const Memory& into, const Registration*, RemoteAddress from,
               Operation& operation) noexcept override {
    const ucp_request_param_t request = request_for(operation, into);
    return outcome(
        ucp_get_nbx(endpoint_, into.address, into.bytes, from.address, UcxKey::of(from), &request));
  }

  Outcome write(const Memory& from, const Registration*, RemoteAddress to,
                Operation& operation) noexcept override {
    const ucp_request_param_t request = request_for(operation, from);
    return outcome(ucp_put_nbx(endpoint_, from.address, from.bytes, to.address, UcxKey::of(to), &request));
  }

  Outcome update(Atomic& atomic, const Registration&, RemoteAddress at,
                 Operation& operation) noexcept override {
    constexpr std::array operators{UCP_ATOMIC_OP_ADD, UCP_ATOMIC_OP_SWAP, UCP_ATOMIC_OP_CSWAP};
    // A comparison takes its new value from where the old one will go.
    const bool compares = atomic.op == AtomicOperator::compare_and_swap;
    if (compares) std::memcpy(atomic.result, atomic.operand, atomic.bytes);
    ucp_request_param_t request = request_for(operation);
    request.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER;
    request.datatype = ucp_dt_make_contig(atomic.bytes);
    request.reply_buffer = atomic.result;
    return outcome(ucp_atomic_op_nbx(endpoint_, operators[static_cast<std::size_t>(atomic.op)],
                                     compares ? atomic.compare : atomic.operand, 1, at.address,
                                     UcxKey::of(at), &request));
  }

  Outcome flush(Operation& operation) noexcept override {
    const ucp_request_param_t request = request_for(operation);
    return outcome(ucp_ep_flush_nbx(endpoint_, &request));
  }

 private:
  static void on_broken(void* argument, ucp_ep_h, ucs_status_t status) {
    const auto& link = *static_cast<UcxLink*>(argument);
    link.station_.listener->on_broken(link.owner_, ucs_status_string(status));
  }

  ucp_request_param_t request_for(Operation& operation, const Memory& memory = {}) {
    Posted::of(operation).station = &station_;
    return {.op_attr_mask =
                UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
            .cb = {.send = on_finished},
            .user_data = &operation,
            .memory_type = type_of(memory)};
  }

  Outcome outcome(ucs_status_ptr_t request) {
    if (UCS_PTR_IS_PTR(request)) return Outcome::posted;
    return station_.succeeds(UCS_PTR_RAW_STATUS(request)) ? Outcome::done : Outcome::failed;
  }

  Station& station_;
  void* owner_;
  ucp_ep_h endpoint_ = nullptr;
};

class UcxWorker final : public Worker {
 public:
  explicit UcxWorker(ucp_context_h context) : context_(context) {}
  ~UcxWorker() override {
    if (station_.worker != nullptr) ucp_worker_destroy(station_.worker);
  }

  bool start() {
    const ucp_worker_params_t settings{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                       .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    const ucp_am_handler_param_t handler{
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = frame_id,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_message,
        .arg = &station_};
    ucp_worker_attr_t facts{.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    if (!station_.succeeds(ucp_worker_create(context_, &settings, &station_.worker)) ||
        !station_.succeeds(ucp_worker_set_am_recv_handler(station_.worker, &handler)) ||
        !station_.succeeds(ucp_worker_query(station_.worker, &facts))) {
      return false;
    }
    address_.assign(reinterpret_cast<const char*>(facts.address), facts.address_length);
    ucp_worker_release_address(station_.worker, facts.address);
    return true;
  }

  Abilities abilities() const noexcept override {
    ucp_context_attr_t facts{.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    ucp_context_query(context_, &facts);
    unsigned kinds = Abilities::bit(MemoryKind::host);
    for (const MemoryKind kind : {MemoryKind::cuda, MemoryKind::rocm}) {
      if ((facts.memory_types & UCS_BIT(type_of({.gpu = {kind}}))) != 0) kinds |= Abilities::bit(kind);
    }
    // This fits one segment of UCX's TCP transport, with the headers.
    constexpr std::size_t frame_limit = 63 * KiB;
    // On a socket, a rendezvous saves no copy.
    const bool has_only_sockets = access("/dev/infiniband", F_OK) != 0;
    return {.frame_limit = frame_limit,
            .eager_limit = has_only_sockets ? 1024 * KiB : frame_limit,
            .transfer_limit = SIZE_MAX,
            .sends_bodies_apart = true,
            .has_loans = true,
            .has_atomics = true,
            .memory_kinds = kinds};
  }

  std::string description() const noexcept override { return std::string("UCX ") + ucp_get_version_string(); }
  std::string address() const noexcept override { return address_; }
  const char* failure() const noexcept override { return ucs_status_string(station_.failure); }

  std::unique_ptr<Link> connect(std::string_view address, bool is_on_this_node,
                                void* owner) noexcept override {
    auto link = std::make_unique<UcxLink>(station_, owner);
    return link->connect(address, is_on_this_node) ? std::move(link) : nullptr;
  }

  std::unique_ptr<Registration> register_memory(const Memory& memory, bool for_others) noexcept override {
    auto registration = std::make_unique<UcxRegistration>();
    if (!for_others) return registration;
    registration->context = context_;
    const ucp_mem_map_params_t range{.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                   UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                   UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                     .address = memory.address,
                                     .length = memory.bytes,
                                     .memory_type = type_of(memory)};
    void* key = nullptr;
    std::size_t key_bytes = 0;
    if (!station_.succeeds(ucp_mem_map(context_, &range, &registration->handle)) ||
        !station_.succeeds(ucp_rkey_pack(context_, registration->handle, &key, &key_bytes))) {
      return nullptr;
    }
    registration->packed_key.assign(static_cast<const char*>(key), key_bytes);
    ucp_rkey_buffer_release(key);
    return registration;
  }

  void report_to(Listener& listener) noexcept override { station_.listener = &listener; }
  bool poll() noexcept override { return ucp_worker_progress(station_.worker) != 0; }

 private:
  static ucs_status_t on_message(void* argument, const void* header, std::size_t header_bytes, void* data,
                                 std::size_t bytes, const ucp_am_recv_param_t* facts) {
    Listener& listener = *static_cast<Station*>(argument)->listener;
    const std::span head(static_cast<const std::byte*>(header), header_bytes);
    if ((facts->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
      listener.on_frame(head, {static_cast<const std::byte*>(data), bytes}, Loan::none);
      return UCS_OK;
    }
    if (head.size() < head_bytes) return UCS_OK;
    listener.on_frame(head.first(head_bytes), head.subspan(head_bytes),
                      Loan{reinterpret_cast<std::uintptr_t>(data)});
    return UCS_INPROGRESS;
  }

  ucp_context_h context_;
  Station station_;
  std::string address_;
};

class UcxLibrary final : public Library {
 public:
  std::unique_ptr<Worker> open_worker(std::string& reason) noexcept override {
    const ucp_params_t settings{
        .field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
        .features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64,
        .mt_workers_shared = 1};
    if (const ucs_status_t status = context_ != nullptr ? UCS_OK : ucp_init(&settings, nullptr, &context_);
        status != UCS_OK) {
      reason = std::string("UCX does not start: ") + ucs_status_string(status);
      return nullptr;
    }
    auto worker = std::make_unique<UcxWorker>(context_);
    if (worker->start()) return worker;
    reason = std::string("UCX has no worker: ") + worker->failure();
    return nullptr;
  }

 private:
  ucp_context_h context_ = nullptr;
};

}  // namespace
}  // namespace skua::transport::network

skua::ComponentOffer skua::skua_component_v1(const ComponentHost*) noexcept {
  static transport::network::UcxLibrary library;
  return {static_cast<transport::network::Library*>(&library), nullptr};
}
