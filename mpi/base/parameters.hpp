#pragma once

#include "mpi/base/parameter.hpp"
#include "mpi/base/units.hpp"

namespace skua {

// Every run-time setting, declared once with its name, default, help and, if it has one, ValidRange.
struct Parameters {
  ParameterRegistry registry;

  // Point-to-point
  Parameter<std::size_t> eager_limit{registry, "eager_limit", 64 * KiB,
                                     "Largest message that is sent without waiting for its receive."};
  Parameter<std::size_t> unexpected_limit{
      registry, "unexpected_limit", 48 * MiB,
      "Memory for messages that arrive before their receive. Past it, senders wait for the receive."};
  Parameter<int> lanes{registry, "lanes", 8,
                       "Independent communication paths for threads under MPI_THREAD_MULTIPLE.",
                       ValidRange{1, 16}};

  // Shared memory
  Parameter<bool> shm_cross_memory{registry, "shm_cross_memory", true,
                                   "Copy large messages straight between processes where the kernel allows."};

  // Collectives
  Parameter<int> coll_node_boards{
      registry, "coll_node_boards", 16,
      "Communicators and persistent collectives, per leading rank, that get shared memory of their own."};

  // Accelerators

  // Launcher
};

// The settings of this process, read on first use. Each source overrides those before it: the default,
// etc/skua/params.conf, ~/.config/skua/params.conf, SKUA_<NAME>. Throws if one holds a bad value.
const Parameters& parameters();

}  // namespace skua
