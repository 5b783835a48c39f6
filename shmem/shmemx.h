/* OpenSHMEM requires this header even of a library that, like Skua MPI, has no shmemx_ extensions. */
#include "shmem.h"
