#include "mpi/base/parameters.hpp"

namespace skua {

const Parameters& parameters() {
  static const Parameters* const loaded = new Parameters;
  return *loaded;
}

}  // namespace skua
