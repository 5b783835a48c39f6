// The entry point of a GPU component: it finds the engine for each of the program's contexts.

#include <memory>
#include <mutex>

#include "accelerator/gpu/engine.hpp"
#include "accelerator/gpu/survey.hpp"
#include "mpi/base/component.hpp"

namespace skua::accelerator {
namespace {

thread_local const char* last_failure = "";

class GpuDriver final : public Driver {
 public:
  explicit GpuDriver(const vendor::Api& api) : api_(api) {}

  Status classify(const void* address, Engine*& engine) noexcept override {
    engine = nullptr;
    vendor::Context context = nullptr;
    const vendor::Result result = vendor::find_context(address, context);
    return result == vendor::success && context == nullptr ? Status::ok : engine_for(result, context, engine);
  }

  const char* stream_type() const noexcept override { return vendor::stream_type; }

  Status find_owner(StreamHandle stream, Engine*& engine) noexcept override {
    vendor::Context context = nullptr;
    const vendor::Result result = vendor::find_stream_context(stream_of(stream), context);
    return engine_for(result, context, engine);
  }

  Status survey(std::vector<GpuSummary>& gpus) noexcept override {
    const vendor::Result result = survey_gpus(api_, gpus);
    last_failure = vendor::describe(result);
    return result == vendor::success ? Status::ok : Status::failed;
  }

  const char* failure() const noexcept override { return last_failure; }

 private:
  // `result` is that of the search for the context.
  Status engine_for(vendor::Result result, vendor::Context context, Engine*& engine) {
    GpuEngine::ContextId id = 0;
    if (result == vendor::success) result = api_.context_id(context, &id);
    if (result != vendor::success) {
      last_failure = vendor::describe(result);
      return Status::failed;
    }
    engine = find(id);
    return engine != nullptr ? Status::ok : add(context, id, engine);
  }

  GpuEngine* find(GpuEngine::ContextId id) const {
    GpuEngine* engine = newest_.load(std::memory_order_acquire);
    while (engine != nullptr && engine->context_id() != id) engine = engine->older;
    return engine;
  }

  Status add(vendor::Context context, GpuEngine::ContextId id, Engine*& engine) {
    const std::lock_guard guard(adding_);
    engine = find(id);
    if (engine != nullptr) return Status::ok;

    auto added = std::make_unique<GpuEngine>(api_, context, id);
    if (const Status status = added->start(); status != Status::ok) {
      last_failure = added->failure();
      return status;
    }
    added->older = newest_;
    engine = newest_ = added.release();
    return Status::ok;
  }

  const vendor::Api& api_;
  std::mutex adding_;
  std::atomic<GpuEngine*> newest_ = nullptr;
};

}  // namespace
}  // namespace skua::accelerator

skua::ComponentOffer skua::skua_component_v1(const ComponentHost* /*host*/) noexcept {
  const char* reason = nullptr;
  const accelerator::vendor::Api* api = accelerator::vendor::open_driver(reason);
  if (api == nullptr) return {.reason = reason};
  static accelerator::GpuDriver driver(*api);
  return {.interface = static_cast<accelerator::Driver*>(&driver)};
}
