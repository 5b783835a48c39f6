#include "mpi/p2p/device_mappings.hpp"

#include <utility>

#include "accelerator/device.hpp"

namespace skua::p2p {
namespace {

class MappingWatch final : public Poller {
 public:
  void start(Lane& lane) {
    if (std::exchange(lane_, &lane) == nullptr) lane.add(*this);
  }

  bool poll() override {
    constexpr unsigned polls_per_look = 64;
    if (++polls_ % polls_per_look == 0 && !accelerator::release_idle_mappings()) {
      std::exchange(lane_, nullptr)->remove(*this);
    }
    return false;
  }

 private:
  Lane* lane_ = nullptr;
  unsigned polls_ = 0;
};

}  // namespace

void watch_device_mappings(Lane& lane) {
  static auto* const watches = new MappingWatch[Lane::count()];
  watches[lane.index()].start(lane);
}

}  // namespace skua::p2p
