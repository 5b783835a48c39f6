#include "mpi/core/observer.hpp"

#include <vector>

namespace skua {

void add_observer(Observer& observer) {
  // Never destroyed, for exit handlers.
  static auto& all = *new std::vector<Observer*>;
  all.push_back(&observer);
  observers = all;
}

}  // namespace skua
