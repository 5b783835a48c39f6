#include "pmix/launcher/daemon.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "mpi/base/error.hpp"
#include "mpi/base/parameters.hpp"
#include "pmix/launcher/supervisor.hpp"
#include "pmix/launcher/system/output.hpp"
#include "pmix/launcher/tree/doorway.hpp"

namespace skua::launcher {
namespace {

// srun sets these for each node: its name, and which of its processors and GPUs the job has.
constexpr std::array node_variables = {"SLURMD_NODENAME",     "SLURM_CPUS_ON_NODE",   "SLURM_GPUS_ON_NODE",
                                       "SLURM_TOPOLOGY_ADDR", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                       "GPU_DEVICE_ORDINAL"};

// Reads no further, since the rest is for the link.
std::string read_exactly(int file, std::size_t count) {
  constexpr int patience_in_milliseconds = 60'000;
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    pollfd readable{file, POLLIN};
    const ssize_t more =
        poll(&readable, 1, patience_in_milliseconds) > 0 ? read(file, &bytes[done], count - done) : 0;
    if (more <= 0)
      fail(ErrorClass::other, "the daemon has got no orders; its standard input must come from mpirun");
    done += more;
  }
  return bytes;
}

Setup read_setup(int file) {
  Envelope envelope = decode(read_exactly(file, frame_length(read_exactly(file, frame_header_bytes))));
  return std::get<Setup>(std::move(envelope.message));
}

Environment environment_for_ranks(Environment environment, const Environment& own, bool is_in_step) {
  if (environment.contains("HOSTNAME")) environment["HOSTNAME"] = this_host_name();
  environment.erase("SLURMD_NODENAME");
  for (const char* name : node_variables) {
    if (is_in_step && own.contains(name)) environment[name] = own.at(name);
  }
  return environment;
}

// Takes a standard file for the link, so that no child writes to it or reads from it.
Descriptor take_over(int standard_file) {
  Descriptor taken(fcntl(standard_file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  dup2(Descriptor(open("/dev/null", O_RDWR)).get(), standard_file);
  return taken;
}

[[noreturn]] void serve(Link::Files parent, bool is_in_step) {
  write_all(parent.output.get(), greeting());
  const Setup setup = read_setup(parent.input.get());
  const Inheritance inheritance = Inheritance::of_this_process();
  const Environment own = parse_environment(environ);
  const Environment inherited = environment_for_ranks(setup.settings.environment, own, is_in_step);

  // So that parameters, hwloc and the GPU driver see here what they do in mpirun.
  clearenv();
  for (const auto& [name, value] : inherited) setenv(name.c_str(), value.c_str(), 1);
  umask(setup.settings.file_mask);
  const std::optional<Failure> folder_failure = attempt([&] {
    if (chdir(setup.settings.folder.c_str()) != 0) fail_system("cannot start in " + setup.settings.folder);
  });
  supervise_host(std::move(parent), {setup, own, inherited, inheritance, folder_failure});
}

Descriptor await_parent() {
  constexpr std::size_t longest_secret = 100;
  std::string secret;
  while (!secret.ends_with('\n') && secret.size() < longest_secret) secret += read_exactly(STDIN_FILENO, 1);
  secret.pop_back();
  if (secret.empty()) fail(ErrorClass::other, "the job's secret is empty");

  const Environment own = parse_environment(environ);
  const Doorway doorway(value_in(own, "SLURM_LAUNCH_NODE_IPADDR"));
  write_all(STDOUT_FILENO,
            greeting(concat(value_in(own, "SLURMD_NODENAME"), ' ', doorway.address(), ' ', doorway.port())));
  // mpirun waits that long for the last daemon before it links to any.
  return doorway.admit(secret, std::chrono::seconds(2 * *parameters().launcher_host_timeout));
}

}  // namespace

void serve_on_standard_files() { serve({take_over(STDIN_FILENO), take_over(STDOUT_FILENO)}, false); }

void serve_in_slurm_step() { serve(Link::both_ways(await_parent()), true); }

}  // namespace skua::launcher
