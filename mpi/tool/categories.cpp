#include "mpi/tool/categories.hpp"

#include <numeric>

namespace skua::tool {

std::span<const Category> categories() {
  static const auto& all = *new std::vector<Category>{
      {"skua", "All of Skua MPI.", {}, Scope::local},
      {"p2p",
       "Point-to-point messages, also those that collectives send.",
       {"p2p_", "eager_", "unexpected_", "lanes"},
       Scope::local},
      {"shm", "Shared memory between the ranks of a node.", {"shm_"}, Scope::local},
      {"network", "The network between nodes.", {"network_", "transport"}, Scope::all_equal},
      {"wait", "Waiting for other ranks.", {"wait_"}, Scope::local},
      {"comm", "Communicators.", {"comm_"}, Scope::all_equal},
      {"coll", "Collective operations.", {"coll"}, Scope::all_equal},
      {"rma", "One-sided communication.", {"rma_"}, Scope::all_equal},
      {"device",
       "Buffers in GPU memory.",
       {"device_", "accelerator", "memory_alloc_kinds"},
       Scope::all_equal},
      {"profile", "The report of mpirun --profile.", {"profile"}, Scope::all_equal},
      {"launcher", "mpirun, which has read these before any rank starts.", {"launcher_"}, Scope::read_only}};
  return all;
}

std::vector<int> Category::subcategories() const {
  std::vector<int> indices(this == &categories().front() ? categories().size() - 1 : 0);
  std::iota(indices.begin(), indices.end(), 1);
  return indices;
}

const Category& Category::of(std::string_view name) {
  for (const Category& category : categories()) {
    for (const std::string_view prefix : category.prefixes) {
      if (name.starts_with(prefix)) return category;
    }
  }
  return categories().front();
}

}  // namespace skua::tool
