#pragma once

#include "mpi/base/cpus.hpp"
#include "mpi/base/parameter.hpp"
#include "mpi/base/units.hpp"

namespace skua {

// Every run-time setting, declared once with its name, default, help and, if it has one, ValidRange.
struct Parameters {
  ParameterRegistry registry;

  // Point-to-point
  Parameter<std::size_t> eager_limit{registry, "eager_limit", 64 * KiB,
                                     "Largest message that may be sent without waiting for its receive."};
  Parameter<std::size_t> unexpected_limit{
      registry, "unexpected_limit", 48 * MiB,
      "Memory for messages that arrive before their receive. Past it, senders wait for the receive."};
  Parameter<int> lanes{registry, "lanes", 8,
                       "Independent communication paths for threads under MPI_THREAD_MULTIPLE.",
                       ValidRange{1, 16}};

  // Networks
  Parameter<std::string> transport{
      registry, "transport", "auto",
      "auto (shared memory within a node, a network between nodes), or shm, ucx or ofi for all traffic."};
  Parameter<int> network_lanes{registry, "network_lanes", 1,
                               "How many of the lanes have network endpoints of their own.",
                               ValidRange{1, 16}};
  Parameter<bool> network_device_direct{registry, "network_device_direct", true,
                                        "Give GPU buffers to a network library that can take them."};
  Parameter<bool> network_rma{registry, "network_rma", true,
                              "Reach the windows of other nodes by the network's own reads and writes."};

  // Shared memory
  Parameter<bool> shm_cross_memory{registry, "shm_cross_memory", true,
                                   "Copy large messages straight between processes where the kernel allows."};
  Parameter<bool> shm_prefer_ring{
      registry, "shm_prefer_ring", is_amd_cpu(),
      "Copy large messages twice through a ring while both ends wait. It is the default on AMD alone."};
  Parameter<std::size_t> shm_mirror_limit{
      registry, "shm_mirror_limit", 1024 * MiB,
      "Most bytes of a rank's much used buffers to move to shared memory, or 0 for none."};
  Parameter<bool> shm_huge_pages{registry, "shm_huge_pages", true,
                                 "Move buffers that keep carrying large messages onto huge pages."};

  // Collectives
  Parameter<std::string> coll{registry, "coll", "builtin",
                              "builtin, or ucc to hand collectives to UCC, whose floating sums may vary. It "
                              "must be equal on all ranks."};
  Parameter<int> coll_node_boards{
      registry, "coll_node_boards", 16,
      "Communicators and persistent collectives, per leading rank, that get shared memory of their own."};
  Parameter<int> coll_direct_ranks{registry, "coll_direct_ranks", 8,
                                   "Most ranks that gather, scatter or exchange across nodes without a tree. "
                                   "It must be equal on all ranks.",
                                   ValidRange{0}};

  // One-sided communication
  Parameter<bool> rma_shared_memory{
      registry, "rma_shared_memory", true,
      "Reach and lock the windows of a node's ranks directly. Without it, they exchange messages."};

  // Accelerators
  Parameter<std::string> accelerator{
      registry, "accelerator", "auto",
      "GPU support: auto (once the program has loaded a GPU driver), none, or a component such as cuda."};
  Parameter<bool> device_time_sliced{
      registry, "device_time_sliced", true,
      "Expect ranks that share a GPU without MPS to take turns. Off takes the paths for separate GPUs."};
  Parameter<std::size_t> device_host_limit{
      registry, "device_host_limit", 3 * MiB,
      "Largest message that ranks which take turns on a GPU pass through pinned host memory."};
  Parameter<std::size_t> device_host_pool{registry, "device_host_pool", 64 * MiB,
                                          "Most pinned memory for GPU messages, taken 16 MiB at a time."};
  Parameter<std::size_t> device_reduce_threshold{
      registry, "device_reduce_threshold", 256 * KiB,
      "Smallest reduction to run as a kernel over all ranks' GPU buffers. It must be equal on all ranks.",
      ValidRange{4 * KiB}};
  Parameter<std::string> memory_alloc_kinds{
      registry, "memory_alloc_kinds", "",
      "Kinds of memory, such as cuda:device, that the info key mpi_memory_alloc_kinds lists if they work."};
  Parameter<bool> device_two_rows{
      registry, "device_two_rows", true,
      "Write small messages to a time-sliced GPU as two rows, which keeps them on the copy engines."};
  Parameter<int> device_row_limit{
      registry, "device_row_limit", 32768,
      "Most short rows of a strided GPU buffer to move by a 2-D copy. Past it, a kernel packs them."};
  Parameter<int> device_batch{
      registry, "device_batch", 64,
      "Most small GPU messages whose copies share one wait. 1 copies each on its own.", ValidRange{1, 1024}};
  Parameter<std::size_t> device_scratch_limit{
      registry, "device_scratch_limit", 512 * MiB,
      "Most GPU memory to keep for reductions whose buffers a kernel cannot take where they lie."};
  Parameter<std::size_t> device_stream_stage_limit{registry, "device_stream_stage_limit", 256 * MiB,
                                                   "Largest enqueued GPU buffer that its stream copies "
                                                   "through pinned memory. Larger ones are used in place."};
  Parameter<bool> device_ipc{registry, "device_ipc", true, "Let ranks map one another's GPU memory."};
  Parameter<std::size_t> device_ipc_cache{registry, "device_ipc_cache", 4096 * MiB,
                                          "GPU memory of other ranks that stays mapped between messages."};
  Parameter<int> device_ipc_idle_ms{registry, "device_ipc_idle_ms", 1000,
                                    "Milliseconds after which an unused mapping of GPU memory is released."};

  // Dynamic processes
  Parameter<int> connect_timeout{
      registry, "connect_timeout", 120,
      "Seconds that MPI_Comm_connect waits for an MPI_Comm_accept on an open port."};
  Parameter<std::string> name_scope{registry, "name_scope", "",
                                    "Share published names with this user's jobs on the node that have the "
                                    "same scope, not just within mpirun."};

  // Checking
  Parameter<bool> check{registry, "check", false,
                        "Look for errors in the program's use of MPI, and end the job at the first."};
  Parameter<std::string> check_skip{registry, "check_skip", "",
                                    "What `check` leaves out: any of collectives, types, bytes, changes, "
                                    "overlaps, requests, handles and undefined, with commas between."};

  // Fault tolerance
  Parameter<bool> fault_tolerance{registry, "fault_tolerance", false,
                                  "Go on when ranks die, as under mpirun --with-ft ulfm."};

  // Hangs and crashes
  Parameter<int> deadlock_wait{
      registry, "deadlock_wait", 4000,
      "Milliseconds that mpirun takes to be sure of a deadlock. With 0 it looks for none.", ValidRange{0}};
  Parameter<bool> crash_trace{registry, "crash_trace", true,
                              "Print a stack trace for a fatal signal that the program does not handle."};

  // Launcher
  Parameter<bool> singleton{
      registry, "singleton", false,
      "Under a launcher without PMIx, run each process as a job of its own and do not stop."};
  Parameter<std::string> launcher_agent{
      registry, "launcher_agent", "ssh",
      "The remote shell that starts mpirun's daemon on another host, with any options."};
  Parameter<std::string> launcher_srun{
      registry, "launcher_srun", "srun",
      "What starts the daemons in a Slurm allocation, with any options. With none, the remote shell does."};
  Parameter<int> launcher_fanout{registry, "launcher_fanout", 32,
                                 "Most daemons that mpirun, or one daemon, links to. They reach the others.",
                                 ValidRange{1, 256}};
  Parameter<int> launcher_host_timeout{
      registry, "launcher_host_timeout", 20,
      "Seconds of silence after which a host counts as lost, at the start of a job or later.",
      ValidRange{1, 86400}};
  Parameter<int> launcher_kill_delay{
      registry, "launcher_kill_delay", 500,
      "Milliseconds that ranks get to act on the signal that ends a job before they are killed."};
  Parameter<int> launcher_linger{
      registry, "launcher_linger", 1000,
      "Milliseconds that the ranks' background processes get to finish after the last rank has."};
  Parameter<std::size_t> launcher_static_tls{registry, "launcher_static_tls", 4 * KiB,
                                             "Room in each thread for libraries' static thread-local data, "
                                             "which redirecting makes the loader guess."};

  // Profiling
  Parameter<std::string> profile{
      registry, "profile", "",
      "Profile the job, and write the report in this folder. It must be set on all ranks or on none."};
  Parameter<int> profile_timeline{
      registry, "profile_timeline", 0,
      "Calls of each rank that `profile` also writes to a timeline. It must be equal on all ranks.",
      ValidRange{0, 10'000'000}};
};

// The settings of this process, read on first use. Each source overrides those before it: the default,
// etc/skua/params.conf, ~/.config/skua/params.conf, SKUA_<NAME>. Throws if one holds a bad value.
const Parameters& parameters();

}  // namespace skua
