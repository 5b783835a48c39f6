#include "mpi/coll/offload/library.hpp"

#include <atomic>
#include <utility>

#include "mpi/base/component.hpp"
#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "mpi/base/process.hpp"
#include "mpi/core/lane.hpp"

namespace skua::coll::offload {
namespace {

std::atomic<int> busy = 0;

class Attendant final : public Poller {
 public:
  bool poll() override {
    library->progress();
    if (busy == 0) return false;
    Backoff::be_polite();
    return true;
  }

  bool is_on_lane = false;
};

Attendant attendant;

}  // namespace

void load() {
  const std::string& name = *parameters().coll;
  if (name == "builtin") return;
  if (name != "ucc")
    fail(ErrorClass::other, "the parameter coll is '", name, "', but must be builtin or ucc");
  if (*parameters().fault_tolerance)
    fail(ErrorClass::other, "the parameter coll asks for ucc, which does not tolerate failures");
  const BlockedSignals blocked;
  const KeptSignalHandlers handlers;
  const LoadedComponent component = load_component("coll_" + name);
  auto* loaded = component.as<Library>();
  if (loaded == nullptr || !loaded->open()) {
    fail(ErrorClass::other, "the parameter coll asks for ", name,
         ", which is unusable: ", loaded == nullptr ? component.reason.c_str() : loaded->failure());
  }
  library = loaded;
}

void set_attended(bool attended) {
  if (library == nullptr) return;
  Lane& lane = Lane::at(0);
  const Guard guard(lane.mutex);
  if (std::exchange(attendant.is_on_lane, attended) == attended) return;
  attended ? lane.add(attendant) : lane.remove(attendant);
}

Busy::Busy() { ++busy; }
Busy::~Busy() { --busy; }

}  // namespace skua::coll::offload
