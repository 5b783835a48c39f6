#include "accelerator/holds.hpp"

#include <atomic>

namespace skua::accelerator {
namespace {

constinit std::mutex adding;
std::atomic<int> holds = 0;

}  // namespace

void add_hold() {
  const std::lock_guard guard(adding);
  ++holds;
}

void remove_hold() { --holds; }

NoHolds::NoHolds() : guard_(adding), is_clear_(holds == 0) {}

}  // namespace skua::accelerator
