#include "mpi/core/observer.hpp"

#include <vector>

namespace skua {
namespace {

// Never destroyed, for exit handlers.
std::vector<Observer*>& all_observers() {
  static auto& all = *new std::vector<Observer*>;
  return all;
}

}  // namespace

UserCall*& UserCall::current() {
  thread_local UserCall* call = nullptr;
  return call;
}

void add_observer(Observer& observer) { all_observers().push_back(&observer); }

std::span<Observer* const> observers() { return all_observers(); }

}  // namespace skua
