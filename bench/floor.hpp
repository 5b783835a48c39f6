#pragma once

namespace bench {

// Microseconds for a cache line to pass between ranks 0 and 1 just now, without MPI. A virtual machine's
// cores move about, and this shows where they are. It takes under 1 ms, on all ranks, and is NaN unless the
// job has 2 ranks on 2 cores of one node.
double measure_floor();

}  // namespace bench
