#pragma once

#include "mpi/bindings/kinds/buffers.hpp"
#include "mpi/bindings/kinds/requests.hpp"
#include "mpi/p2p/partitioned.hpp"
