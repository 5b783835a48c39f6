#pragma once

#include "pmix/launcher/node/node.hpp"

// The two kinds of supervisor. Each first splits its process in two, as fork_supervisor() tells.
namespace skua::launcher {

// The root's, from this process and its parameters. Throws if one of those is bad.
Setup setup_for(const JobRequest& request, const Environment& inherited);

// Starts the ranks and any jobs that they spawn, serves and watches them, and exits once nothing of them is
// left on any host, with the status of the first failure.
[[noreturn]] void supervise_job(const JobRequest& request, const Ground& ground);

// Does on this host what the head says, until the link to the parent ends.
[[noreturn]] void supervise_host(Link::Files parent, const Ground& ground);

}  // namespace skua::launcher
