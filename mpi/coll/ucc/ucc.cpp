// coll_ucc: collectives by UCC, which in turn may use NCCL or RCCL.

#include <ucc/api/ucc.h>

#include <cstdlib>
#include <deque>
#include <mutex>
#include <optional>

#include "mpi/base/component.hpp"
#include "mpi/coll/offload/interface.hpp"

namespace skua::coll::offload {
namespace {

// UCC does not let threads create or destroy teams at the same time.
constinit std::mutex mutex;
thread_local ucc_status_t last_failure = UCC_OK;

bool succeeds(ucc_status_t status) {
  if (status < UCC_OK) last_failure = status;
  return status >= UCC_OK;
}

Progress progress_of(ucc_status_t status) {
  return !succeeds(status) ? Progress::failed : status == UCC_OK ? Progress::done : Progress::pending;
}

struct Element {
  ucc_datatype_t type;
  std::size_t bytes;
};

// UCC finds out that it cannot reduce a type only half-way through, so these are the ones it always can.
std::optional<Element> element_of(Primitive primitive) {
  switch (primitive) {
    case Primitive::int8: return Element{UCC_DT_INT8, 1};
    case Primitive::uint8: return Element{UCC_DT_UINT8, 1};
    case Primitive::int16: return Element{UCC_DT_INT16, 2};
    case Primitive::uint16: return Element{UCC_DT_UINT16, 2};
    case Primitive::int32: return Element{UCC_DT_INT32, 4};
    case Primitive::uint32: return Element{UCC_DT_UINT32, 4};
    case Primitive::int64: return Element{UCC_DT_INT64, 8};
    case Primitive::uint64: return Element{UCC_DT_UINT64, 8};
    case Primitive::float32: return Element{UCC_DT_FLOAT32, 4};
    case Primitive::float64: return Element{UCC_DT_FLOAT64, 8};
    default: return {};
  }
}

std::optional<ucc_reduction_op_t> op_of(Operator op) {
  switch (op) {
    case Operator::sum: return UCC_OP_SUM;
    case Operator::min: return UCC_OP_MIN;
    case Operator::max: return UCC_OP_MAX;
    case Operator::prod: return UCC_OP_PROD;
    case Operator::band: return UCC_OP_BAND;
    case Operator::bor: return UCC_OP_BOR;
    case Operator::bxor: return UCC_OP_BXOR;
    case Operator::land: return UCC_OP_LAND;
    case Operator::lor: return UCC_OP_LOR;
    case Operator::lxor: return UCC_OP_LXOR;
    default: return {};
  }
}

ucc_coll_args_t arguments_of(const Job& job) {
  // In the order of Kind and of Memory.
  constexpr ucc_coll_type_t kinds[] = {
      UCC_COLL_TYPE_BARRIER, UCC_COLL_TYPE_BCAST,     UCC_COLL_TYPE_ALLGATHER,     UCC_COLL_TYPE_ALLTOALL,
      UCC_COLL_TYPE_REDUCE,  UCC_COLL_TYPE_ALLREDUCE, UCC_COLL_TYPE_REDUCE_SCATTER};
  constexpr ucc_memory_type_t memories[] = {UCC_MEMORY_TYPE_HOST, UCC_MEMORY_TYPE_CUDA, UCC_MEMORY_TYPE_ROCM};
  const Element element = element_of(job.primitive).value_or(Element{UCC_DT_UINT8, 1});
  const auto buffer = [&](const std::byte* address, std::size_t bytes) {
    return ucc_coll_buffer_info_t{const_cast<std::byte*>(address), bytes / element.bytes, element.type,
                                  memories[static_cast<int>(job.memory)]};
  };

  ucc_coll_args_t arguments{};
  arguments.coll_type = kinds[static_cast<int>(job.kind)];
  arguments.src.info = buffer(job.in, job.in_bytes);
  arguments.dst.info = buffer(job.out, job.out_bytes);
  arguments.op = op_of(job.op).value_or(UCC_OP_SUM);
  arguments.root = job.root;
  if (job.in != nullptr || job.kind == Kind::barrier) return arguments;
  if (job.kind == Kind::bcast) {
    arguments.src.info = arguments.dst.info;
  } else {
    arguments.mask = UCC_COLL_ARGS_FIELD_FLAGS;
    arguments.flags = UCC_COLL_ARGS_FLAG_IN_PLACE;
  }
  return arguments;
}

class UccOperation final : public Operation {
 public:
  UccOperation(ucc_context_h context, ucc_coll_req_h request) : context_(context), request_(request) {}
  ~UccOperation() override {
    const std::lock_guard lock(mutex);
    ucc_collective_finalize(request_);
  }

  bool start() noexcept override {
    const std::lock_guard lock(mutex);
    return succeeds(ucc_collective_post(request_));
  }
  Progress test() noexcept override {
    const std::lock_guard lock(mutex);
    if (ucc_collective_test(request_) > UCC_OK) ucc_context_progress(context_);
    return progress_of(ucc_collective_test(request_));
  }

 private:
  ucc_context_h context_;
  ucc_coll_req_h request_;
};

class UccTeam final : public Team {
 public:
  explicit UccTeam(ucc_context_h context) : context_(context) {}
  ~UccTeam() override {
    const std::lock_guard lock(mutex);
    while (is_formed_ && ucc_team_destroy(team_) == UCC_INPROGRESS) ucc_context_progress(context_);
  }

  bool post(unsigned id, int rank, int size) {
    ucc_team_params_t parameters{};
    parameters.mask = UCC_TEAM_PARAM_FIELD_ID | UCC_TEAM_PARAM_FIELD_EP | UCC_TEAM_PARAM_FIELD_EP_RANGE |
                      UCC_TEAM_PARAM_FIELD_OOB;
    parameters.id = id;
    parameters.ep = rank;
    parameters.ep_range = UCC_COLLECTIVE_EP_RANGE_CONTIG;
    parameters.oob = {
        .allgather = note_allgather,
        .req_test =
            [](void* request) { return static_cast<Allgather*>(request)->is_done ? UCC_OK : UCC_INPROGRESS; },
        .req_free = [](void* /*request*/) { return UCC_OK; },
        .coll_info = this,
        .n_oob_eps = static_cast<std::uint32_t>(size),
        .oob_ep = static_cast<std::uint32_t>(rank)};
    const std::lock_guard lock(mutex);
    return succeeds(ucc_team_create_post(&context_, 1, &parameters, &team_));
  }

  Progress form(Allgather*& wanted) noexcept override {
    const std::lock_guard lock(mutex);
    ucc_context_progress(context_);
    const Progress progress = progress_of(ucc_team_create_test(team_));
    is_formed_ = progress == Progress::done;
    if (handed_over_ < allgathers_.size()) wanted = &allgathers_[handed_over_++];
    return progress;
  }

  std::unique_ptr<Operation> prepare(const Job& job) noexcept override {
    ucc_coll_args_t arguments = arguments_of(job);
    ucc_coll_req_h request = nullptr;
    const std::lock_guard lock(mutex);
    if (!succeeds(ucc_collective_init(&arguments, &request, team_))) return nullptr;
    return std::make_unique<UccOperation>(context_, request);
  }

 private:
  static ucc_status_t note_allgather(void* own, void* all, std::size_t bytes, void* team, void** request) {
    *request = &static_cast<UccTeam*>(team)->allgathers_.emplace_back(Allgather{own, all, bytes});
    return UCC_OK;
  }

  ucc_context_h context_;
  ucc_team_h team_ = nullptr;
  bool is_formed_ = false;
  std::deque<Allgather> allgathers_;
  std::size_t handed_over_ = 0;
};

class UccLibrary final : public Library {
 public:
  // The context is this process's alone, and each team exchanges addresses for itself. So sessions need no
  // world, and a job pays only for the communicators that it uses.
  bool open() noexcept override {
    // Such a context has UCX watch for failed peers, which rules out shared memory unless this is set.
    setenv("UCX_MM_ERROR_HANDLING", "y", 0);
    // These need the topology of the whole job, which only a context made by all ranks together has.
    setenv("UCC_TLS", "^cuda,sharp,mlx5", 0);
    ucc_lib_config_h library_settings = nullptr;
    if (!succeeds(ucc_lib_config_read(nullptr, nullptr, &library_settings))) return false;
    ucc_lib_params_t wishes{};
    wishes.mask = UCC_LIB_PARAM_FIELD_THREAD_MODE;
    wishes.thread_mode = UCC_THREAD_MULTIPLE;
    const bool is_initialized = succeeds(ucc_init(&wishes, library_settings, &library_));
    ucc_lib_config_release(library_settings);

    ucc_context_config_h settings = nullptr;
    if (!is_initialized || !succeeds(ucc_context_config_read(library_, nullptr, &settings))) return false;
    ucc_context_params_t parameters{};
    parameters.mask = UCC_CONTEXT_PARAM_FIELD_TYPE;
    parameters.type = UCC_CONTEXT_SHARED;
    const bool has_context = succeeds(ucc_context_create(library_, &parameters, settings, &context_));
    ucc_context_config_release(settings);
    return has_context;
  }

  bool can_reduce(Operator op, Primitive primitive) const noexcept override {
    return op_of(op) && element_of(primitive);
  }

  std::unique_ptr<Team> create_team(unsigned id, int rank, int size) noexcept override {
    auto team = std::make_unique<UccTeam>(context_);
    return team->post(id, rank, size) ? std::move(team) : nullptr;
  }

  void progress() noexcept override {
    if (const std::unique_lock lock(mutex, std::try_to_lock); lock) ucc_context_progress(context_);
  }

  const char* failure() const noexcept override { return ucc_status_string(last_failure); }

 private:
  ucc_lib_h library_ = nullptr;
  ucc_context_h context_ = nullptr;
};

}  // namespace
}  // namespace skua::coll::offload

skua::ComponentOffer skua::skua_component_v1(const ComponentHost* /*host*/) noexcept {
  static coll::offload::UccLibrary library;
  return {static_cast<coll::offload::Library*>(&library), nullptr};
}
