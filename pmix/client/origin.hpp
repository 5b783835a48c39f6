#pragma once

namespace skua::pmix {

// True if this process is to join a PMIx launcher's job, false if it is a job of its own. Throws if it is
// one of several that a launcher without PMIx has started.
bool started_as_rank();

}  // namespace skua::pmix
