#pragma once

#include <string_view>

// mpirun as the daemon of another host.
namespace skua::launcher {

// Has mpirun be a daemon whose link to its parent is its standard input and output.
inline constexpr std::string_view daemon_option = "--daemon";

[[noreturn]] void serve_on_standard_files();
[[noreturn]] void serve_in_slurm_step();

}  // namespace skua::launcher
