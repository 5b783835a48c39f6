// The component transport_ucx: frames are UCP active messages or ShortFrames, and loans are their rendezvous.

#include <unistd.h>

#include <cstdlib>

#include "mpi/base/component.hpp"
#include "transport/network/passing_default.hpp"
#include "transport/ucx/link.hpp"
#include "transport/ucx/short_frames.hpp"

namespace skua::transport::ucx {
namespace {

bool has_only_sockets() { return access("/dev/infiniband", F_OK) != 0; }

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

class UcxWorker final : public Worker {
 public:
  explicit UcxWorker(ucp_context_h context) : context_(context) {}
  ~UcxWorker() override {
    short_frames_.close();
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
    return short_frames_.open();
  }

  Abilities abilities() const noexcept override {
    ucp_context_attr_t facts{.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    ucp_context_query(context_, &facts);
    unsigned kinds = Abilities::bit(MemoryKind::host);
    for (const MemoryKind kind : {MemoryKind::cuda, MemoryKind::rocm}) {
      if ((facts.memory_types & UCS_BIT(type_of({.gpu = {kind}}))) != 0) kinds |= Abilities::bit(kind);
    }
    const std::size_t frame_limit = station_.has_only_sockets ? socket_frame_limit : 63 * KiB;
    // On a socket, a rendezvous saves no copy.
    return {.frame_limit = frame_limit,
            .eager_limit = station_.has_only_sockets ? MiB : frame_limit,
            .transfer_limit = SIZE_MAX,
            .sends_bodies_apart = true,
            .has_tails = false,
            .has_loans = true,
            .has_atomics = true,
            // Its TCP transport and its wire-up each have an assertion that then fails.
            .has_fragile_handshake = true,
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
  unsigned poll() noexcept override { return ucp_worker_progress(station_.worker); }

 private:
  static ucs_status_t on_message(void* argument, const void* header, std::size_t header_bytes, void* data,
                                 std::size_t bytes, const ucp_am_recv_param_t* facts) {
    const Station& station = *static_cast<Station*>(argument);
    const std::span head(static_cast<const std::byte*>(header), header_bytes);
    if ((facts->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
      station.listener->on_frame(head, {static_cast<const std::byte*>(data), bytes}, Loan::none);
      return UCS_OK;
    }
    return station.report_joined(head, Loan{reinterpret_cast<std::uintptr_t>(data)}) ? UCS_INPROGRESS
                                                                                     : UCS_OK;
  }

  ucp_context_h context_;
  Station station_{.has_only_sockets = has_only_sockets()};
  ShortFrames short_frames_{station_};
  std::string address_;
};

class UcxLibrary final : public Library {
 public:
  std::unique_ptr<Worker> open_worker(std::string& reason) noexcept override {
    // UCX's TCP sends long data in segments of this size, which all processes must agree on. Its own 64 KiB
    // are a little more than a socket_burst, and so take two. This fills eight.
    const PassingDefault segments("UCX_TCP_RX_SEG_SIZE", "500000");
    if (const ucs_status_t status = context_ != nullptr ? UCS_OK : start(); status != UCS_OK) {
      reason = std::string("UCX does not start: ") + ucs_status_string(status);
      return nullptr;
    }
    auto worker = std::make_unique<UcxWorker>(context_);
    if (worker->start()) return worker;
    reason = std::string("UCX has no worker: ") + worker->failure();
    return nullptr;
  }

 private:
  ucs_status_t start() {
    ucp_config_t* config = nullptr;
    if (const ucs_status_t status = ucp_config_read(nullptr, nullptr, &config); status != UCS_OK)
      return status;
    // Recent versions take a socket to save a copy, and would make a request for an active message of one
    // byte.
    if (has_only_sockets() && std::getenv("UCX_ZCOPY_THRESH") == nullptr)
      ucp_config_modify(config, "ZCOPY_THRESH", "8k");
    const ucp_params_t settings{.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED,
                                .features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA |
                                            UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64,
                                .mt_workers_shared = 1};
    const ucs_status_t status = ucp_init(&settings, config, &context_);
    ucp_config_release(config);
    return status;
  }

  ucp_context_h context_ = nullptr;
};

}  // namespace
}  // namespace skua::transport::ucx

skua::ComponentOffer skua::skua_component_v1(const ComponentHost*) noexcept {
  static transport::ucx::UcxLibrary library;
  return {static_cast<transport::network::Library*>(&library), nullptr};
}
