#pragma once

#include <optional>

#include "mpi/datatype/buffer.hpp"
#include "transport/network/interface.hpp"

namespace skua::p2p {

// Part of a buffer's packed form, if a network with these abilities can read or write it where it lies.
std::optional<transport::network::Memory> in_place(const transport::network::Abilities& network,
                                                   const Buffer& buffer, std::size_t offset,
                                                   std::size_t bytes);

}  // namespace skua::p2p
