#pragma once

#include "mpi/p2p/inspector.hpp"

// The type signatures of sends and receives.
namespace skua::check {

p2p::Label make_label(const Buffer& message);
bool is_label_of(const p2p::Label& label, const Buffer& message);
void compare_label(const p2p::Label& label, const p2p::Selector& message, const Buffer& receive);

}  // namespace skua::check
