#pragma once

#include "mpi/bindings/kinds/communicators.hpp"
